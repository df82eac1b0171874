#include "backend/metal/partition_launcher.hpp"

namespace silvic::metal {

PartitionLauncher::PartitionLauncher(const Gpu& gpu, const Shelves& shelves,
                                     const cpu::RowOrder& order, const SharedBuffer& rows,
                                     const SharedBuffer& spare, std::size_t most_leaves)
    : shelves_(shelves),
      order_(order),
      rows_(rows),
      spare_(spare),
      group_rows_(gpu.n_threads(Kernel::partition_rows) * kRowsPerThread),
      ranges_(gpu.allocate(most_leaves * n_slices() * sizeof(RowRange))),
      moved_(gpu.allocate(most_leaves * n_slices() * 2 * sizeof(std::uint32_t))),
      rules_(gpu.allocate(most_leaves * sizeof(SplitRule))) {}

void PartitionLauncher::add_range(cpu::RowOrder::Range range, std::size_t n_left,
                                  std::size_t n_right) {
  ranges_.as<RowRange>()[n_ranges_] = {static_cast<std::uint32_t>(range.begin),
                                       static_cast<std::uint32_t>(range.size), n_groups_,
                                       static_cast<std::uint32_t>(n_ranges_ / n_slices())};
  moved_.as<std::uint32_t>()[2 * n_ranges_] = n_left;
  moved_.as<std::uint32_t>()[2 * n_ranges_ + 1] = n_right;
  n_groups_ += blocks_for(range.size - n_left - n_right, group_rows_);
  ++n_ranges_;
}

void PartitionLauncher::add_divided(LeafId leaf, std::span<const std::size_t> n_left) {
  for (std::size_t s = 0; s < n_slices(); ++s) {
    add_range(order_.range(leaf, s), n_left[s], order_.range(leaf, s).size - n_left[s]);
  }
}

void PartitionLauncher::add_to_divide(const SplitRequest& request, const Feature& feature) {
  SplitRule rule{shelves_.words[feature.group], static_cast<std::uint32_t>(feature.column), {}};
  for (std::size_t bin = 0; bin < request.goes_left.size(); ++bin) {
    rule.left_bins[bin / 32] |= std::uint32_t{request.goes_left[bin]} << (bin % 32);
  }
  rules_.as<SplitRule>()[n_ranges_ / n_slices()] = rule;
  for (std::size_t s = 0; s < n_slices(); ++s) add_range(order_.range(request.leaf, s), 0, 0);
}

void PartitionLauncher::launch(Submission& submission) const {
  const PartitionJob job{shelves_.shelving, n_ranges_};
  submission.dispatch({Kernel::partition_rows, n_groups_, 2 * sizeof(std::uint32_t)}, job,
                      {&ranges_, &rules_, &moved_, &rows_, &spare_}, shelves_.bound());
  submission.dispatch({Kernel::copy_rows, n_groups_}, job, {&ranges_, &spare_, &rows_});
}

std::vector<std::size_t> PartitionLauncher::count_left(std::size_t index) const {
  const auto moved = moved_.as<std::uint32_t>();
  std::vector<std::size_t> n_left;
  for (std::size_t r = index * n_slices(); r < (index + 1) * n_slices(); ++r) {
    if (n_left.emplace_back(moved[2 * r]) + moved[2 * r + 1] != ranges_.as<RowRange>()[r].size)
      throw DeviceError("a partition on the GPU lost count of its rows");
  }
  return n_left;
}

}  // namespace silvic::metal
