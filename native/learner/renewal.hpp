// Turns a grown structure into a finished tree, with outputs from full-precision sums.
//
// Outputs are worked out from the root down, redoing each split's blend and bounds. Splits that
// only the rounding or the sample made look valid are taken back, with all below them: one with a
// child under Penalties::least_leaf, and one that gains no more than
// `min_split_gain`.
#pragma once

#include <optional>
#include <vector>

#include "learner/engine.hpp"
#include "model/tree.hpp"
#include "objective/location.hpp"

namespace silvic {

struct RenewedTree {
  Tree tree;
  std::vector<std::size_t> tree_leaves;  // for the engine's leaf ids
  double gain_held = 0;                  // the splits' gain on all rows, over that in the search
  double gain_refused = 0;  // the share of the latter that the limits on children's sizes took back

  // What it was made from, for `renew_vectors`.
  struct Node {
    std::int64_t count;
    bool is_split;
  };
  GrownTree grown = {};
  std::vector<Node> nodes = {};
  std::vector<std::size_t> node_of_tree_leaf = {};
};

// With a `location`, the splits that remain get their raw outputs from their rows' residuals.
RenewedTree renew(GrownTree grown, Engine& engine, std::optional<Location> location,
                  const Layout& layout, const TreeParams& params, const Penalties& penalties,
                  Scales scales);

// Replaces the values that the tree has for a mixture by those of every output. They take no
// cat_l2.
void renew_vectors(RenewedTree& renewed, VectorRows& rows, const Objective& objective,
                   const TreeParams& params, std::span<const Units> units);

}  // namespace silvic
