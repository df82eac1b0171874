// Sends binned rows down a finished tree, a block at a time.
//
// Each row of the block has a byte for its leaf, and every split is tried on the whole block with
// vector instructions. For a small tree that is several times quicker than partitioning the block,
// which serves for large trees and for scattered sets of levels.
#pragma once

#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"

namespace silvic::cpu {

inline constexpr std::size_t kByteLeaves = 256;

// Split k's right child is leaf k + 1.
struct PastSplit {
  LeafId leaf = 0;
  std::size_t feature = 0;
  std::vector<std::uint8_t> goes_left;
};

class Route {
 public:
  // `depth` is about how many splits a row passes, which only chooses the method.
  Route(const Dataset& data, std::vector<PastSplit> splits, double depth);

  bool has_byte_leaves() const { return splits_.size() < kByteLeaves; }
  // The number of rows in a block, if this many threads are to share all rows.
  std::size_t block_rows(std::size_t n_threads) const;
  // Writes the leaves of the rows from `first` on. `Leaf` is LeafId, or a byte if that is enough.
  template <class Leaf>
  void find(std::size_t first, std::span<Leaf> leaves) const;

 private:
  // The bins from `first` to `first + more` go right. A threshold has one such range.
  struct Pass {
    std::size_t split;
    Bin first;
    Bin more;
  };

  void try_on_all(std::size_t first, std::span<std::uint8_t> leaves) const;
  template <class Leaf>
  void partition(std::size_t first, std::span<Leaf> leaves) const;

  const Dataset& data_;
  std::vector<PastSplit> splits_;
  std::vector<Pass> passes_;  // empty if the block is partitioned
};

}  // namespace silvic::cpu
