// Which rows are in which leaf.
//
// The rows are cut into fixed slices, and each slice is partitioned on its own, so threads never
// have to merge their results. In each slice a leaf is one range of rows in the bag and one of
// rows outside it.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "parallel/threads.hpp"

namespace silvic::cpu {

class RowOrder {
 public:
  // Borrowed memory for the `order.size()` rows from `first_row` on.
  struct Slice {
    std::size_t first_row;
    std::span<Row> order;
    Row* spare;  // as long as `order`
  };

  // Positions in a slice's order.
  struct Range {
    std::size_t begin = 0;
    std::size_t size = 0;
  };
  using Ranges = std::array<Range, 2>;  // in the bag, and outside it

  RowOrder(const Dataset& data, std::vector<Slice> slices, Threads threads);

  // Puts every row in leaf 0.
  void reset(std::span<const std::uint8_t> in_bag);
  // Returns the right child's id. If the caller has already moved the rows in the bag,
  // `moved_left` says how many went left in each slice.
  LeafId split(const SplitRequest& request, std::span<const std::size_t> moved_left = {});

  const Ranges& ranges(LeafId leaf, std::size_t slice) const {
    return ranges_[leaf * slices_.size() + slice];
  }
  std::size_t n_rows(LeafId leaf) const;
  // Valid until the next call of any method.
  std::span<const std::span<const Row>> rows_in_bag(LeafId leaf);
  // `out` may be the slices' spare memory.
  void write_leaf_of_each_row(std::span<LeafId> out) const;

 private:
  LeafId n_leaves() const { return static_cast<LeafId>(ranges_.size() / slices_.size()); }

  // These move the ranges from `first_range` on, and count into n_left_.
  template <class Value>
  void partition(LeafId leaf, std::size_t first_range, const Value* column,
                 const std::uint8_t* goes_left);
  void partition_sparse(const SplitRequest& request, std::size_t first_range);
  LeafId record_split(LeafId leaf);

  const Dataset& data_;
  std::vector<Slice> slices_;
  Threads threads_;
  Buffer<std::uint8_t> exceptions_;  // rows that part from a sparse feature's zeros; else all 0
  std::vector<Ranges> ranges_;       // by leaf and slice
  std::vector<std::array<std::size_t, 2>> n_left_;
  std::vector<std::span<const Row>> runs_;
};

}  // namespace silvic::cpu
