#include "objective/objective.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "numeric/blocks.hpp"
#include "numeric/isa.hpp"
#include "numeric/require.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

std::unique_ptr<Objective> make_objective(std::string_view name, const Targets& targets) {
  require(targets.n_columns > 0, "the targets have no columns");
  require(targets.weights.empty() || targets.weights.size() == targets.n_rows(),
          "the targets and the weights differ in length");
  for (const double weight : targets.weights) require(weight >= 0, "a weight is negative");
  if (targets.n_classes > 0) {
    for (const double label : targets.y) {
      require(label >= 0 && label < static_cast<double>(targets.n_classes),
              "a class number is out of range");
    }
  }
#define SILVIC_MAKE_IF_NAMED(known) \
  if (name == #known) return make_##known(targets);
  SILVIC_LOSSES(SILVIC_MAKE_IF_NAMED)
#undef SILVIC_MAKE_IF_NAMED
  throw std::invalid_argument("the objective is unknown");
}

void Objective::weighted_derivatives(std::size_t output, const Scores& scores, std::size_t first,
                                     std::span<double> gradients,
                                     std::span<double> hessians) const {
  derivatives(output, scores, first, gradients, hessians);
  if (targets_.weights.empty()) return;
  vectorized<multiply>(gradients, &targets_.weights[first]);
  vectorized<multiply>(hessians, &targets_.weights[first]);
}

void Objective::check(const Scores& scores) const {
  require(scores.n_outputs == n_outputs() && scores.n_rows == n_rows(),
          "the scores have the wrong shape");
}

// Every built-in Hessian that varies is exponential in the score, at a rate of at most 1.
std::vector<double> Objective::reach(const Scores& /*start*/, const Context& /*context*/) {
  std::vector<double> reaches(n_outputs(), has_unit_hessian() ? kInfinity : 1);
  return reaches;
}

double Objective::loss_change(const Scores& from, const Scores& to, const Context& context) {
  const double before = mean_loss(from, context);
  const double after = mean_loss(to, context);
  return after == before ? 0 : (after - before) / std::abs(before);
}

bool Objective::has_risen(const Scores& from, const Scores& to, double margin,
                          const Context& context) {
  if (loss_change(from, to, context) <= margin) return false;
  // A fit that starts out perfect has a loss of rounding errors, and barely moves.
  const double least_size = link().curve == Curve::identity ? 0 : 1;
  for (std::size_t k = 0; k < n_outputs(); ++k) {
    const double* start = from.of(k);
    const double moved =
        mean_of_rows(context, [&](auto i) { return std::abs(to.of(k)[i] - start[i]); });
    const double size = mean_of_rows(context, [&](auto i) { return std::abs(start[i]); });
    if (!(moved <= 1e-12 * (size + least_size))) return true;
  }
  return false;
}

FixedPoint Objective::refit_grid(Collective& shards) const {
  const std::span<const double> weights = refit_weights();
  std::int64_t largest = weights.empty() && n_rows() > 0 ? magnitude_bits(1) : 0;
  for (const double weight : weights) largest = std::max(largest, magnitude_bits(weight));
  shards.max({&largest, 1});
  return {std::bit_cast<double>(largest), shards.total(static_cast<std::int64_t>(n_rows()))};
}

double Objective::mean_of(const Context& context, Fill fill) const {
  const auto terms = [&](std::size_t first, std::span<double> room) {
    fill(first, room);
    if (!targets_.weights.empty()) vectorized<multiply>(room, &targets_.weights[first]);
    return room;
  };
  double largest = largest_term_;
  const Context own{context.threads.for_work(n_rows() * n_outputs()), context.shards};
  const double sum = reproducible_sum(n_rows(), terms, largest, own);
  largest_term_ = largest;
  return sum / total_weight(context);
}

double Objective::variance_of(std::span<const double> values, const Context& context) const {
  const double mean = mean_of_rows(context, [&](auto row) { return values[row]; });
  return mean_of_rows(context,
                      [&](auto row) { return (values[row] - mean) * (values[row] - mean); });
}

double Objective::total_weight(const Context& context) const {
  if (total_weight_ > 0) return total_weight_;
  const auto n_unweighted = context.shards.total(targets_.weights.empty() ? n_rows() : 0);
  const double of_weighted = reproducible_sum(targets_.weights, context);
  return total_weight_ = of_weighted + static_cast<double>(n_unweighted);
}

}  // namespace silvic
