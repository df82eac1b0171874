#include "objective/objective.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "numeric/buffer.hpp"
#include "numeric/math.hpp"
#include "numeric/require.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {
namespace {

using Factory = std::unique_ptr<Objective> (*)(const Targets&);

constexpr auto kObjectives = std::to_array<std::pair<std::string_view, Factory>>({
    {"squared_error", make_squared_error},
    {"binary_log_loss", make_binary_log_loss},
    {"multiclass_log_loss", make_multiclass_log_loss},
});

}  // namespace

std::unique_ptr<Objective> make_objective(std::string_view name, const Targets& targets) {
  require(targets.weights.empty() || targets.weights.size() == targets.y.size(),
          "the targets and the weights differ in length");
  for (const double weight : targets.weights) require(weight >= 0, "a weight is negative");
  if (targets.n_classes > 0) {
    for (const double label : targets.y) {
      require(label >= 0 && label < static_cast<double>(targets.n_classes),
              "a class number is out of range");
    }
  }
  for (const auto& [known, make] : kObjectives) {
    if (known == name) return make(targets);
  }
  throw std::invalid_argument("the objective is unknown");
}

void Objective::check(const Scores& scores) const {
  require(scores.n_outputs == n_outputs() && scores.n_rows == n_rows(),
          "the scores have the wrong shape");
}

double Objective::mean_loss(const Scores& scores, const Context& context) const {
  check(scores);
  std::vector<double> values(n_rows());
  context.threads.for_work(values.size() * n_outputs())
      .run_blocks(values.size(), 1024, [&](auto begin, auto end, auto) {
        losses(scores, begin, std::span(values).subspan(begin, end - begin));
      });
  return weighted_mean(std::move(values), context);
}

double Objective::weighted_mean(std::vector<double> values, const Context& context) const {
  const auto weights = targets_.weights;
  for (std::size_t row = 0; row < weights.size(); ++row) values[row] *= weights[row];
  const auto n_unweighted = context.shards.total(weights.empty() ? std::ssize(values) : 0);
  const double total = reproducible_sum(weights, context) + static_cast<double>(n_unweighted);
  return reproducible_sum(values, context) / total;
}

std::vector<double> Objective::class_log_shares(const Context& context) const {
  std::vector<std::size_t> ends(targets_.n_classes + 1);
  for (const double label : targets_.y) ++ends[static_cast<std::size_t>(label) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<double> by_class(n_rows());
  for (std::size_t row = 0; row < n_rows(); ++row) {
    by_class[ends[static_cast<std::size_t>(targets_.y[row])]++] = targets_.weight(row);
  }
  std::vector<double> shares;
  double total = 0;
  for (std::size_t k = 0, begin = 0; k < targets_.n_classes; begin = ends[k++]) {
    const auto weights = by_class.span().subspan(begin, ends[k] - begin);
    total += shares.emplace_back(reproducible_sum(weights, context));
  }
  for (double& share : shares) share = portable_log(std::max(share / total, 1e-15));
  return shares;
}

}  // namespace silvic
