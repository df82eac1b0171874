// The usual scores of a model, for its history and for early stopping. They match scikit-learn's,
// weights and ties included, and don't depend on the order of the rows.
#pragma once

#include <string_view>

#include "objective/objective.hpp"

namespace silvic {

// `scored` has the targets and the link. The metrics are:
// - for regression, as the mean over the targets: "mean_absolute_error", "mean_squared_error",
//   "root_mean_squared_error" and "r2";
// - for classes: "accuracy" and "log_loss", which is cut off as scikit-learn's is;
// - for two classes, on one shard: "roc_auc" and "average_precision". They are NaN if a class that
//   they need has no weight.
double measure(std::string_view metric, const Objective& scored, const Scores& scores,
               const Context& context);

// The rows of each query in turn, from the highest score down. Equal scores keep their order.
std::vector<Row> rank_in_queries(std::span<const double> scores, std::span<const Row> query_ends);

}  // namespace silvic
