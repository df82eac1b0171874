// Which rows are in which leaf.
//
// The rows are cut into fixed slices, and each slice is partitioned on its own, so threads never
// have to merge their results. In each slice a leaf is one range of rows. If only some rows are in
// the bag, the others go down the tree once it is finished.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/byte_routing.hpp"
#include "parallel/threads.hpp"

namespace silvic::cpu {

class RowOrder {
 public:
  // Positions in the order.
  struct Range {
    std::size_t begin = 0;
    std::size_t size = 0;
  };

  // Borrows two arrays with room for all rows.
  RowOrder(const Dataset& data, std::span<Row> order, std::span<Row> spare, Threads threads);

  // Puts every row of the bag in leaf 0.
  void reset(std::span<const std::uint8_t> in_bag);
  // Moves the rows without making the children, and returns how many went left in each slice.
  std::span<const std::size_t> move(const SplitRequest& request);
  // Returns the right child's id. If the rows have been moved already, `moved_left` is as above.
  LeafId split(const SplitRequest& request, std::span<const std::size_t> moved_left = {});

  std::size_t n_slices() const { return n_slices_; }
  Range range(LeafId leaf, std::size_t slice) const { return ranges_[leaf * n_slices_ + slice]; }
  std::size_t n_rows(LeafId leaf) const;
  // Valid until the next call of any method.
  std::span<const std::span<const Row>> rows_in_bag(LeafId leaf);
  bool has_all_rows() const { return has_all_rows_; }
  // For all rows, in the bag or not. They are written to the spare array, so no split may follow.
  RowLeaves find_leaves();

 private:
  LeafId n_leaves() const { return static_cast<LeafId>(ranges_.size() / n_slices_); }

  // These record in n_left_ how many rows of each slice went left.
  template <class Value>
  void partition(LeafId leaf, const Value* column, const std::uint8_t* goes_left);
  void partition_sparse(const SplitRequest& request);
  LeafId record_split(LeafId leaf);
  template <class Leaf>
  std::span<const Leaf> write_leaves(std::span<Leaf> out) const;

  const Dataset& data_;
  std::span<Row> order_;
  std::span<Row> spare_;
  std::size_t n_slices_;
  Threads threads_;
  Buffer<std::uint8_t> exceptions_;  // rows that part from a sparse feature's zeros; else all 0
  std::vector<Range> ranges_;        // by leaf and slice
  std::vector<std::size_t> n_left_;
  bool has_all_rows_ = true;
  // Kept if the bag lacks some rows, which must go down the finished tree: its splits, the number
  // of rows in the bag, and the total rows of all the leaves that were split.
  std::vector<PastSplit> splits_;
  std::size_t n_in_bag_ = 0;
  std::size_t n_split_ = 0;
  std::vector<std::span<const Row>> runs_;
};

}  // namespace silvic::cpu
