// An additive model for the squared error: one effect for each feature, all fitted at once.
//
// Boosting fits one step at a time, so it is slow to untangle features that move together. A fit
// that starts from this model has only their interactions and finer details left to learn.
#pragma once

#include <span>
#include <utility>

#include "data/table.hpp"
#include "learner/params.hpp"
#include "model/ensemble.hpp"

namespace silvic {

using AdditiveFeature = std::pair<std::uint32_t, bool>;  // its number, and if it is categorical

// Returns a tree for each feature, in their order. The time grows with the cube of their cells.
// `targets` and `weights` are in the order of `rows`. `params` are those of the fit that follows.
Ensemble fit_additive(const Table& table, std::span<const Row> rows,
                      std::span<const double> targets, std::span<const double> weights,
                      std::span<const AdditiveFeature> features, const TreeParams& params);

}  // namespace silvic
