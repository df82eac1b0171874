#include "backend/metal/shelves.hpp"

#include <algorithm>
#include <cstring>

#include "backend/sums.hpp"

namespace silvic::metal {

Shelves::Shelves(const Gpu& gpu, const Dataset& data, std::size_t shelf_bytes, Threads threads) {
  std::uint32_t n_words = 0;
  for (const Group& group : data.layout().groups) {
    if (group.storage != Storage::dense) break;
    words.push_back({n_words, static_cast<std::uint32_t>(group.row_bytes() / 4)});
    n_words += words.back().n_own;
  }
  const std::size_t row_bytes = std::size_t{4} * std::max(n_words, 1U);
  const std::size_t most_rows = std::min(shelf_bytes, gpu.max_buffer_bytes()) / row_bytes;
  if (data.n_rows() > kMaxShelves * most_rows)
    throw DeviceError("the bins don't fit the eight buffers that a kernel reads");
  // The back end then adds each row's gradient, and two orders of the rows.
  const std::size_t bytes = data.n_rows() * (row_bytes + sizeof(IntegerGradient) + 2 * sizeof(Row));
  if (bytes > gpu.working_set_bytes()) {
    throw DeviceError("the data takes " + std::to_string(bytes) +
                      " bytes, and the GPU should hold at most " +
                      std::to_string(gpu.working_set_bytes()));
  }
  const std::size_t shelf_rows = std::max<std::size_t>(std::min(most_rows, data.n_rows()), 1);
  shelving = {static_cast<std::uint32_t>(shelf_rows), static_cast<std::uint32_t>(data.n_rows())};

  for (std::size_t first = 0; first < data.n_rows() || buffers.empty(); first += shelf_rows) {
    const std::size_t n_rows = std::min(shelf_rows, data.n_rows() - first);
    const auto shelf = buffers.emplace_back(gpu.allocate(n_rows * row_bytes)).bytes;
    threads.run_blocks(n_rows, 1 << 14, [&](std::size_t begin, std::size_t end, auto) {
      for (std::size_t g = 0; g < words.size(); ++g) {
        const std::size_t stride = std::size_t{4} * words[g].n_own;
        std::memcpy(&shelf[4 * n_rows * words[g].n_before + begin * stride],
                    &data.bins(g).dense.by_row[(first + begin) * stride], (end - begin) * stride);
      }
    });
  }
}

std::array<const SharedBuffer*, kMaxShelves> Shelves::bound() const {
  std::array<const SharedBuffer*, kMaxShelves> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = &buffers[i < buffers.size() ? i : 0];
  return all;
}

}  // namespace silvic::metal
