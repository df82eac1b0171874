// Which rows are in which leaf.
//
// The rows are cut into fixed slices, and each slice is partitioned on its own, so threads never
// have to merge their results. A leaf is one range of the order in each slice, and its rows
// ascend within that range.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "parallel/threads.hpp"

namespace silvic::cpu {

class RowOrder {
 public:
  RowOrder(const Dataset& data, Threads threads);

  // Puts every row in leaf 0.
  void reset(std::span<const std::uint8_t> in_bag);
  // Returns the right child's id.
  LeafId split(const SplitRequest& request);
  // Valid until the next call of any method.
  std::span<const std::span<const Row>> rows_in_bag(LeafId leaf);
  std::span<const LeafId> leaf_of_each_row();

 private:
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  // A slice's rows in the bag, and those outside it.
  static constexpr std::size_t kRangesPerSlice = 2;

  std::span<Range> ranges(LeafId leaf, std::size_t slice) {
    return std::span(ranges_).subspan((leaf * n_slices_ + slice) * kRangesPerSlice,
                                      kRangesPerSlice);
  }
  LeafId n_leaves() const {
    return static_cast<LeafId>(ranges_.size() / (n_slices_ * kRangesPerSlice));
  }

  template <class Value>
  void partition(LeafId leaf, const Value* column, const std::uint8_t* goes_left);
  void partition_sparse(const SplitRequest& request);

  const Dataset& data_;
  Threads threads_;
  std::size_t n_slices_;
  Buffer<Row> order_;
  Buffer<std::uint32_t> spare_;      // rows on their way right; at the end, each row's leaf
  Buffer<std::uint8_t> exceptions_;  // rows that part from a sparse feature's zeros; else all 0
  std::vector<Range> ranges_;
  std::vector<std::span<const Row>> runs_;
};

}  // namespace silvic::cpu
