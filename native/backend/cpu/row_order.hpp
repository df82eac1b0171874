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
#include "backend/cpu/route.hpp"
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
  // Makes the children of a leaf whose rows have been moved, and returns the right one's id.
  LeafId record(const SplitRequest& request, std::span<const std::size_t> n_left);
  // Does both for several leaves at once. Their right children's ids follow the one returned.
  LeafId split(std::span<const SplitRequest> requests);

  std::size_t n_slices() const { return n_slices_; }
  Range range(LeafId leaf, std::size_t slice) const {
    const std::span<const Row> rows = rows_in_bag(leaf)[slice];
    return {static_cast<std::size_t>(rows.data() - order_.data()), rows.size()};
  }
  std::size_t n_rows(LeafId leaf) const;
  // Valid until the next split.
  RowRuns rows_in_bag(LeafId leaf) const {
    return std::span(runs_).subspan(leaf * n_slices_, n_slices_);
  }
  bool has_all_rows() const { return has_all_rows_; }
  // For all rows, in the bag or not. They are written to the spare array, so no split may follow.
  RowLeaves find_leaves();

 private:
  LeafId n_leaves() const { return static_cast<LeafId>(runs_.size() / n_slices_); }

  bool is_sparse(const SplitRequest& request) const;
  void flag_exceptions(const SplitRequest& request, std::uint8_t mask);
  // Returns how many rows went left.
  std::size_t move_slice(const SplitRequest& request, std::size_t slice);
  void move_all(std::span<const SplitRequest> requests, std::size_t* n_left);
  template <class Leaf>
  std::span<const Leaf> write_leaves(std::span<Leaf> out);

  const Dataset& data_;
  std::span<Row> order_;
  std::span<Row> spare_;
  std::size_t n_slices_;
  Threads threads_;
  Buffer<std::uint8_t> exceptions_;  // rows that part from a sparse feature's zeros; else all 0
  std::vector<std::span<const Row>> runs_;  // by leaf and slice
  std::vector<std::size_t> n_left_;
  bool has_all_rows_ = true;
  // Kept if the bag lacks some rows, which must go down the finished tree: its splits, the number
  // of rows in the bag, and the total rows of all the leaves that were split.
  std::vector<PastSplit> splits_;
  std::size_t n_in_bag_ = 0;
  std::size_t n_split_ = 0;
};

}  // namespace silvic::cpu
