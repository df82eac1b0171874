// Scores for early stopping that depend on how a binary model orders the rows. They match
// scikit-learn's, weights and ties included, and don't depend on the order of the rows.
#pragma once

#include <span>

#include "objective/objective.hpp"

namespace silvic {

// NaN unless both classes have weight.
double roc_auc(const Targets& targets, std::span<const double> scores);
// NaN unless class 1 has weight.
double average_precision(const Targets& targets, std::span<const double> scores);

}  // namespace silvic
