#include "backend/metal/resident_data.hpp"

#include <algorithm>
#include <cstring>

#include "metal/jobs.h"

namespace silvic::metal {

ResidentData::ResidentData(const Gpu& gpu, const Dataset& data, std::size_t max_slice_rows) {
  const auto& groups = data.layout().groups;
  std::size_t row_bytes = sizeof(IntegerGradient);
  std::size_t n_cells = 1;
  for (const Group& group : groups) {
    if (group.storage != Storage::dense) break;
    row_bytes = std::max(row_bytes, group.row_bytes());
    n_cells = std::max(n_cells, std::min(group.n_bins, gpu.max_cells()));
    sums.push_back(gpu.allocate(2 * group.n_bins * sizeof(Sums)));
  }
  const std::size_t block_bytes = kMaxPlanes * n_cells * sizeof(std::uint32_t);
  const std::size_t slice_rows =
      std::clamp<std::size_t>(std::min({max_slice_rows, gpu.max_buffer_bytes() / row_bytes,
                                        gpu.max_buffer_bytes() / block_bytes * kBlockRows}),
                              1, std::max<std::size_t>(data.n_rows(), 1));
  partials = gpu.allocate((slice_rows + kBlockRows - 1) / kBlockRows * block_bytes);

  for (std::size_t first = 0; first < data.n_rows() || slices.empty(); first += slice_rows) {
    Slice& slice = slices.emplace_back();
    slice.first_row = first;
    slice.n_rows = std::min(slice_rows, data.n_rows() - first);
    slice.gradients = gpu.allocate(slice.n_rows * sizeof(IntegerGradient));
    slice.order = gpu.allocate(slice.n_rows * sizeof(Row));
    slice.spare = gpu.allocate(slice.n_rows * sizeof(Row));
    slice.moved = gpu.allocate(2 * sizeof(std::uint32_t));
    for (std::size_t g = 0; g < sums.size(); ++g) {
      const std::size_t stride = groups[g].row_bytes();
      const auto bytes = slice.bins.emplace_back(gpu.allocate(slice.n_rows * stride)).bytes;
      std::memcpy(bytes.data(), &data.bins(g).dense.by_row[first * stride], bytes.size());
    }
  }
}

std::vector<cpu::RowOrder::Slice> ResidentData::order_slices() const {
  std::vector<cpu::RowOrder::Slice> borrowed;
  borrowed.reserve(slices.size());
  for (const Slice& slice : slices) {
    borrowed.push_back({slice.first_row, slice.order.as<Row>(), slice.spare.as<Row>().data()});
  }
  return borrowed;
}

}  // namespace silvic::metal
