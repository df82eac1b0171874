// What one histogram update costs on one thread, beside a loop that does nothing but load, add
// and store. `make bench-kernel` builds and runs it.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <vector>

#include "backend/cpu/histogram_builder.hpp"
#include "numeric/draws.hpp"

namespace {

using namespace silvic;

constexpr std::size_t kRows = 1'000'000;
constexpr std::size_t kColumns = 28;
constexpr std::size_t kRounds = 15;

std::uint32_t random_bits(std::size_t column, std::size_t row) {
  return Draws(0, Purpose::node).of(column).of_row(row);
}

template <class Work>
double nanoseconds_each(std::size_t n_updates, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(n_updates);
}

// Seven columns of 1,024 rows over and over: bins and cells all stay in the L1 cache.
class BareLoop {
 public:
  BareLoop() {
    for (std::size_t i = 0; i < bins_.size(); ++i) bins_[i] = random_bits(0, i) % 255;
  }

  void run(std::size_t n_updates) {
    for (std::size_t done = 0; done < n_updates; done += bins_.size()) {
      for (std::size_t i = 0; i < bins_.size(); i += kWidth) {
        for (std::size_t j = 0; j < kWidth; ++j) cells_[j][bins_[i + j]] += i;
      }
      asm volatile("" : : "r"(cells_.data()) : "memory");
    }
  }

 private:
  static constexpr std::size_t kWidth = 7;
  std::array<std::uint8_t, 1024 * kWidth> bins_{};
  std::array<std::array<std::uint64_t, 264>, kWidth> cells_{};
};

Dataset make_data(std::span<const Row> rows) {
  std::vector<float> values(kColumns * kRows);
  std::vector<Strided> columns;
  for (std::size_t j = 0; j < kColumns; ++j) {
    for (const Row row : rows) values[j * kRows + row] = static_cast<float>(random_bits(j, row));
    columns.push_back({reinterpret_cast<const std::byte*>(&values[j * kRows]), sizeof(float), kRows,
                       Element::float32});
  }
  const Table table = Table::from_columns(columns);
  Collective alone;
  return {{table, rows, rows}, std::vector<bool>(kColumns), {}, 0, {Threads(), alone}};
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::vector<Row> all(kRows);
  std::iota(all.begin(), all.end(), 0);
  std::vector<Row> eighth = all;
  std::erase_if(eighth, [](Row row) { return random_bits(kColumns, row) % 8 != 0; });
  std::vector<std::size_t> features(kColumns);
  std::iota(features.begin(), features.end(), 0);

  const Dataset data = make_data(all);
  Buffer<IntegerGradient> gradients(kRows);
  std::ranges::fill(gradients.span(), IntegerGradient{-5, 9});
  cpu::HistogramBuilder builder(data, gradients.span(), Threads());
  builder.start_tree(features);
  Histogram histogram(data);
  histogram.prepare({12, false}, kRows);
  const auto build = [&](std::span<const Row> rows) {
    return nanoseconds_each(rows.size() * kColumns, [&] { builder.build({&rows, 1}, histogram); });
  };

  BareLoop bare;
  std::array<std::array<double, kRounds>, 3> times{};
  for (std::size_t round = 0; round < kRounds; ++round) {
    times[0][round] = nanoseconds_each(kRows * kColumns, [&] { bare.run(kRows * kColumns); });
    times[1][round] = build(all);
    times[2][round] = build(eighth);
  }
  for (auto& own : times) std::ranges::sort(own);
  std::printf("| | bare loop | all rows | a scattered eighth |\n|---|--:|--:|--:|\n");
  std::printf("| ns an update | %.2f | %.2f | %.2f |\n", times[0][kRounds / 2],
              times[1][kRounds / 2], times[2][kRounds / 2]);
}
