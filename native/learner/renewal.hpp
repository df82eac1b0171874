// Turns a grown structure into a finished tree, with outputs from full-precision sums.
//
// Outputs are worked out from the root down, redoing each split's blend and bounds. Splits that
// only the rounding made look valid are taken back, with all below them: one with a child under
// `min_child_weight`, and one that gains no more than `min_split_gain`.
#pragma once

#include <vector>

#include "learner/gradients.hpp"
#include "learner/grower.hpp"
#include "learner/node_residuals.hpp"
#include "model/tree.hpp"

namespace silvic {

struct RenewedTree {
  Tree tree;
  std::vector<double> leaf_values;  // by the back end's leaf ids, learning rate included
};

// With `residuals`, the splits that remain get their raw outputs from those.
RenewedTree renew(const GrownTree& grown, const LeafSums& sums, const NodeResiduals* residuals,
                  const Layout& layout, const TreeParams& params, const Penalties& penalties,
                  Scales scales);

}  // namespace silvic
