// Turns a finished tree's constant leaves into linear ones (Shi et al., "Gradient boosting with
// piece-wise linear regression trees", 2019).
//
// A leaf's terms are the numerical features on its path. Each is measured from its mean in the
// leaf, so the output at those means stays the leaf's fitted value, with all its penalties.
#pragma once

#include <span>
#include <vector>

#include "learner/engine.hpp"

namespace silvic {

// For each leaf, the features that it may have terms for, ascending. `spreads` is by column, and 0
// for one to leave out.
std::vector<std::vector<std::uint32_t>> path_features(const Tree& tree,
                                                      std::span<const double> spreads);

// One for each of the tree's leaves. The penalty is on each slope times its feature's spread, so
// units don't matter.
std::vector<LinearLeaf> fit_slopes(const Tree& tree, std::span<const LeafMoments> moments,
                                   std::span<const double> spreads, const TreeParams& params,
                                   const Penalties& penalties);

}  // namespace silvic
