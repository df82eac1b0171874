// The work on rows that growing a tree needs: histograms and partitions.
//
// A back end owns the order of one shard's rows. It decides nothing, and its results are exact,
// so every back end leads to the same tree.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "backend/gpu.hpp"
#include "backend/histogram.hpp"

namespace silvic {

using LeafId = std::uint32_t;
// A leaf's rows, in pieces.
using RowRuns = std::span<const std::span<const Row>>;
// Each row's leaf, in a byte if the tree is small enough.
using RowLeaves = std::variant<std::span<const std::uint8_t>, std::span<const LeafId>>;

// The spans stay valid until the tree is finished.
struct TreeSetup {
  Precision precision;
  // Positions in Layout::features, ascending. Histograms are undefined for the other features.
  std::span<const std::size_t> features;
  // A flag a row, or empty for all. The other rows only get their leaves at the end.
  std::span<const std::uint8_t> in_bag;
};

// The left child keeps the leaf's id; the right one takes the next unused id.
struct SplitRequest {
  LeafId leaf = 0;
  std::size_t feature = 0;
  std::span<const std::uint8_t> goes_left;  // 0 or 1 for each of the feature's bins
  // Where to put each child's histogram, which is prepared, or null for none.
  Histogram* left = nullptr;
  Histogram* right = nullptr;
};

// For leaves that are split together, ahead of their turn.
struct BatchLimits {
  std::size_t reach;  // how far down the queue of leaves to look
  std::size_t most;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // One entry a row, to be filled before each tree.
  virtual std::span<IntegerGradient> gradients() = 0;
  // Puts every row in leaf 0, and builds that leaf's histogram.
  virtual void start_tree(const TreeSetup& setup, Histogram& root) = 0;
  // Splits distinct leaves, in the order given.
  virtual void split(std::span<const SplitRequest> requests) = 0;
  // Valid until the next tree starts. No split may follow.
  virtual RowLeaves finish_tree() = 0;

  // The sum, over a leaf's rows on this shard, of |gradient - mean * hessian|. A back end that
  // can't tell quickly says infinity.
  virtual double sum_deviations(LeafId /*leaf*/, double /*mean*/) const { return kInfinity; }

  // Lets a GPU back end check a child's histogram, summed over shards, against the child's totals
  // as found from the parent's histogram. Throws if they differ.
  virtual void verify(Histogram& /*histogram*/, Sums /*totals*/) const {}
  virtual BatchLimits batch_limits(std::size_t n_splits_left) const = 0;
  // Null until a GPU has done some of the work.
  virtual const GpuFacts* used_gpu() const { return nullptr; }
  // A back end for the same rows that can work beside this one, or null if there is none.
  virtual std::unique_ptr<Backend> single_threaded_twin() const { return nullptr; }
};

}  // namespace silvic
