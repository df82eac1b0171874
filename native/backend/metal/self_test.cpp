#include "backend/metal/self_test.hpp"

#include <algorithm>
#include <numeric>

#include "backend/cpu/cpu_backend.hpp"
#include "numeric/draws.hpp"

namespace silvic::metal {
namespace {

// More than one block of rows, and as many cells as a threadgroup holds.
constexpr std::size_t kRows = kBlockRows + 600;
constexpr std::size_t kColumns = 33;

Dataset make_data(std::span<const Row> rows) {
  std::vector<float> values(kColumns * kRows);
  std::vector<Strided> columns;
  for (std::size_t j = 0; j < kColumns; ++j) {
    const Draws draws = Draws(0, Purpose::node).of(j);
    for (const Row row : rows) {
      // The last column has its first block in one bin.
      const std::uint32_t last = row < kBlockRows + 8 ? 1 : 1 + row % 31;
      values[j * kRows + row] =
          static_cast<float>(j + 1 < kColumns ? draws.of_row(row) % 255 : last);
    }
    columns.push_back({reinterpret_cast<const std::byte*>(&values[j * kRows]), sizeof(float), kRows,
                       Element::float32});
  }
  const Table table = Table::from_columns(columns);
  Collective alone;
  return {{table, rows, rows}, std::vector<bool>(kColumns), {}, 0, {Threads(), alone}};
}

// Everything that a back end answers for one small tree.
std::vector<std::int64_t> trace(Backend& backend, const Dataset& data, Precision precision) {
  const Layout& layout = data.layout();
  // With a unit Hessian, all rows take the extreme value, which fills the fields of a cell.
  const std::int32_t top = (1 << (precision.bits - 1)) - 1;
  std::vector<std::uint8_t> in_bag(kRows, 1);
  for (Row row = 0; row < kRows; ++row) {
    const std::uint32_t random = Draws(0, Purpose::rounding).of_row(row);
    backend.gradients()[row] = {top, 1};
    if (precision.unit_hessian) continue;
    backend.gradients()[row] = {static_cast<std::int32_t>(random % (2 * top + 1)) - top,
                                random >> (32 - precision.bits)};
    in_bag[row] = random % 4 == 0 ? 1 : 0;
  }
  std::vector<std::size_t> features(layout.features.size());
  std::iota(features.begin(), features.end(), 0);
  std::vector<std::uint8_t> goes_left(layout.features[1].n_bins);
  std::fill_n(goes_left.begin(), 40, 1);

  Histogram root(data);
  Histogram child(data);
  for (Histogram* histogram : {&root, &child}) histogram->prepare(precision, kRows);
  backend.start_tree({precision, features, in_bag}, root);
  const SplitRequest request{0, 1, goes_left, precision.unit_hessian ? &child : nullptr,
                             precision.unit_hessian ? nullptr : &child};
  backend.split({&request, 1});
  std::vector<std::int64_t> answers;
  std::visit([&](auto leaves) { answers.assign(leaves.begin(), leaves.end()); },
             backend.finish_tree());
  for (const Panel& panel : layout.panels) {
    for (const Cells& cells : {root.cells(panel), child.cells(panel)}) {
      answers.insert(answers.end(), cells.words, cells.at(cells.size));
    }
  }
  return answers;
}

}  // namespace

std::string self_test(Options options) {
  options.cpu_cutoff = 0;
  options.slice_rows = kRows;
  std::vector<Row> rows(kRows);
  std::iota(rows.begin(), rows.end(), 0);
  const Dataset data = make_data(rows);
  MetalBackend gpu(data, Threads(), options);
  cpu::CpuBackend cpu(data, Threads());
  for (const Precision precision : {Precision{6, true}, Precision{Precision::kMaxBits, false}}) {
    if (trace(gpu, data, precision) != trace(cpu, data, precision)) {
      throw DeviceError("the GPU and the CPU disagree in the self-test");
    }
  }
  return gpu.device_name();
}

}  // namespace silvic::metal
