// The host's side of metal/partition.metal: the ranges of one batch's leaves, and how their rows
// are divided.
#pragma once

#include <span>
#include <vector>

#include "backend/cpu/row_order.hpp"
#include "backend/metal/shelves.hpp"

namespace silvic::metal {

class PartitionLauncher {
 public:
  // `rows` and `spare` are the memory of `order`.
  PartitionLauncher(const Gpu& gpu, const Shelves& shelves, const cpu::RowOrder& order,
                    const SharedBuffer& rows, const SharedBuffer& spare, std::size_t most_leaves);

  void start_batch() { n_ranges_ = n_groups_ = 0; }
  // Both add the batch's next leaf. The first is for one whose rows are divided already.
  void add_divided(LeafId leaf, std::span<const std::size_t> n_left);
  void add_to_divide(const SplitRequest& request, const Feature& feature);
  void launch(Submission& submission) const;
  // After the wait: for each slice, how many rows of the batch's leaf `index` went left.
  std::vector<std::size_t> count_left(std::size_t index) const;

  std::size_t n_slices() const { return order_.n_slices(); }
  const SharedBuffer& rows() const { return rows_; }
  const SharedBuffer& ranges() const { return ranges_; }
  const SharedBuffer& moved() const { return moved_; }

 private:
  void add_range(cpu::RowOrder::Range range, std::size_t n_left, std::size_t n_right);

  const Shelves& shelves_;
  const cpu::RowOrder& order_;
  const SharedBuffer& rows_;
  const SharedBuffer& spare_;
  std::size_t group_rows_;
  SharedBuffer ranges_;
  SharedBuffer moved_;
  SharedBuffer rules_;
  std::uint32_t n_ranges_ = 0;
  std::uint32_t n_groups_ = 0;
};

}  // namespace silvic::metal
