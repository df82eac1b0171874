#include "model/model.hpp"

#include <algorithm>
#include <cmath>

#include "data/table.hpp"
#include "numeric/require.hpp"

namespace silvic {

Model::Model(std::size_t feature_count, Link output_link, std::vector<double> start)
    : n_features(feature_count), link(output_link), intercept(std::move(start)) {
  require(n_features >= 1 && n_features <= kMaxColumns, "the number of features is out of range");
  require(link <= Link::softmax, "the link is unknown");
  require(!intercept.empty(), "a model needs at least one output");
  require(
      std::all_of(intercept.begin(), intercept.end(), [](double x) { return std::isfinite(x); }),
      "the intercept is not finite");
}

Model Model::first(std::size_t n) const {
  require(n <= n_iterations(), "the model has fewer iterations");
  Model head(n_features, link, intercept);
  const auto kept = std::span(trees).first(n * n_outputs());
  head.trees.assign(kept.begin(), kept.end());
  return head;
}

Model Model::step(std::size_t iteration) const {
  require(iteration < n_iterations(), "the model has fewer iterations");
  Model one(n_features, link, std::vector<double>(n_outputs()));
  const auto kept = std::span(trees).subspan(iteration * n_outputs(), n_outputs());
  one.trees.assign(kept.begin(), kept.end());
  return one;
}

void Model::extend(const Model& more) {
  require(more.n_features == n_features && more.n_outputs() == n_outputs(),
          "the models differ in features or outputs");
  trees.insert(trees.end(), more.trees.begin(), more.trees.end());
}

std::vector<double> Model::importances(bool by_gain) const {
  std::vector<double> totals(n_features);
  for (const auto& tree : trees) {
    for (const Branch& branch : tree->branches) {
      totals[branch.condition.feature] += by_gain ? branch.gain : 1;
    }
  }
  return totals;
}

}  // namespace silvic
