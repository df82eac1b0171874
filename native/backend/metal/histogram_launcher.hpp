// The host's side of metal/histogram.metal: cuts one tree's dense features into passes, launches
// them for a batch's children, and reads their sums.
#pragma once

#include <span>
#include <vector>

#include "backend/metal/partition_launcher.hpp"

namespace silvic::metal {

class HistogramLauncher {
 public:
  // One side of one of the partition's leaves.
  struct Wanted {
    std::size_t index = 0;  // of the leaf, in the batch
    bool is_right = false;
    std::size_t most_rows = 0;
    Histogram* out = nullptr;
  };

  HistogramLauncher(const Gpu& gpu, const Layout& layout, const Shelves& shelves,
                    const GpuOptions& options);

  // How many leaves a batch may have, with both their children wanted.
  std::size_t most_leaves() const { return most_leaves_; }

  // `features` are all dense.
  void start_tree(Precision precision, std::span<const std::size_t> features);
  void launch(Submission& submission, std::span<const Wanted> wanted,
              const PartitionLauncher& partition, const SharedBuffer& gradients);
  // After the wait. Leaves the sums zero.
  void read(std::span<const Wanted> wanted, Threads threads) const;

 private:
  void add_to_passes(std::size_t index, bool starts_group);

  const Layout& layout_;
  const Shelves& shelves_;
  const GpuOptions& options_;
  std::size_t max_cells_;
  std::size_t most_leaves_;
  SharedBuffer passes_;
  SharedBuffer children_;
  SharedBuffer sums_;  // for each child, the bins of the tree's features

  // The tree under way.
  HistogramJob job_{};
  std::size_t row_limit_ = 0;
  std::size_t most_cells_ = 0;  // in one pass
  std::size_t n_sums_ = 0;      // for one child
  std::vector<PanelUse> panels_;
  std::vector<std::size_t> first_sum_;  // by feature
};

}  // namespace silvic::metal
