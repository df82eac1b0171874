// Which rows and features a tree or a node may use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "learner/split.hpp"
#include "numeric/draws.hpp"

namespace silvic {

// A share of some features, at least one: those with the smallest hashes.
class FeatureDraw {
 public:
  FeatureDraw(Draws draws, std::span<const std::size_t> candidates, double share);

  bool contains(std::size_t feature) const { return hash(feature) <= last_hash_; }

 private:
  std::uint32_t hash(std::size_t feature) const {
    return draws_.of_row(static_cast<std::uint32_t>(feature));
  }

  Draws draws_;
  std::uint32_t last_hash_ = std::numeric_limits<std::uint32_t>::max();
};

// Positions in Layout::features, ascending.
std::vector<std::size_t> tree_features(Draws draws, const Layout& layout, double share);

// A node's draws branch by label: 0 and 1 for its children, 2 for its features, 3 for extra trees.
inline Draws child_draws(Draws node, bool left) { return node.of(left ? 0 : 1); }

inline Draws extra_trees_draws(Draws node, std::int64_t extra_seed) {
  return node.of(3).of(static_cast<std::uint64_t>(extra_seed));
}

// Those of a tree's features that one node may be split on.
class NodeFeatures {
 public:
  NodeFeatures(const NodeState& node, std::span<const std::size_t> of_tree, const Layout& layout,
               const TreeParams& params);

  static bool are_all(const TreeParams& params) {
    return params.interaction_constraints.empty() && params.colsample_bynode == 1;
  }

  // For one of the tree's features.
  bool contains(std::size_t feature) const {
    return drawn_.contains(feature) &&
           (!is_grouped_ || std::ranges::binary_search(allowed_, feature));
  }

 private:
  bool is_grouped_;
  std::vector<std::size_t> allowed_;  // by the interaction constraints
  FeatureDraw drawn_;
};

// About a thousand of all shards' rows, whose derivatives set the chances in a tree's sample.
std::vector<Row> pilot_rows(const Dataset& data, std::uint64_t seed);

// Each row is in the bag with probability `subsample`, drawn anew every `subsample_freq`
// iterations.
class BagDraw {
 public:
  BagDraw() = default;  // of all rows
  BagDraw(const TreeParams& params, std::int64_t iteration);
  // The same draw, at another probability.
  BagDraw with_share(double share) const;

  SILVIC_ANYWHERE bool is_for_all() const { return period_ < 0; }
  std::int64_t period() const { return period_; }
  // Don't call this if `is_for_all()`.
  SILVIC_LOOP bool contains(Row id) const { return draws_.of_row(id) < cutoff_; }

 private:
  std::int64_t period_ = -1;
  Draws draws_;
  std::uint32_t cutoff_ = 0;
};

// A BagDraw's result as a flag for each row, kept until the next draw.
class Bag {
 public:
  Bag(const Dataset& data, std::span<const double> y, const TreeParams& params, Threads threads);

  // A flag a row, or empty where all rows are used. Valid until the next call.
  std::span<const std::uint8_t> at(std::int64_t iteration);

 private:
  std::span<const Row> ids_;
  std::span<const double> y_;
  const TreeParams& params_;
  Threads threads_;
  Buffer<std::uint8_t> flags_;
  std::int64_t period_ = -1;
};

}  // namespace silvic
