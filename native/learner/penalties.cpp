#include "learner/penalties.hpp"

#include <algorithm>
#include <cmath>

namespace silvic {
namespace {

// 1 for a class or an event with a share of up to 3%, and 0 from 8% on. Trees can learn the few
// rows of a rare one by heart, while the same limits would hold back well separated common classes.
double rarity(const Units& units) {
  return units.hessians_can_vanish() ? clamp((0.08 - units.mean_hessian) / 0.05, 0, 1) : 0;
}

}  // namespace

LeafSize Penalties::least_leaf() const {
  return {params_.min_child_samples.value_or(1), params_.min_child_weight.value_or(0)};
}

LeafSize Penalties::usual_leaf() const {
  // The limit is at most a tenth of the total, so even a very rare class can fill ten leaves.
  const double rows = std::max(std::min(rarity(units_), units_.total_hessian / 10), 1e-3);
  // A leaf can hardly estimate a quantile unless a row is expected on either side of it.
  const double quantile = units_.refit ? units_.refit->quantile : 0.5;
  const double count = clamp(1 / std::min(quantile, 1 - quantile), 20, 1000);
  return {params_.min_child_samples.value_or(nearest_integer(count)),
          params_.min_child_weight.value_or(rows * units_.row)};
}

// The best of many splits of pure noise gains up to about 12 times as much as an average one.
double Penalties::least_gain() const {
  const bool is_set =
      units_.has_shape ? params_.min_split_gain > 0 : params_.min_child_samples.has_value();
  return std::max(params_.min_split_gain, is_set ? 0 : 12 * noise_ * units_.weight);
}

double Penalties::reg_lambda() const {
  // With many classes, a row's probability is changed by many trees in each iteration, so each tree
  // needs a smaller penalty.
  const auto n_rivals = static_cast<double>(std::max<std::size_t>(units_.n_classes, 2) - 1);
  // A vector leaf's rows were not picked for any one class. So there a class is only as rare as it
  // is beside the others.
  const double shortfall = std::max(1 - (n_rivals + 1) * units_.mean_hessian, 0.0);
  const double if_rare = rarity(units_) * (params_.vector_leaves && n_rivals > 1 ? shortfall : 1);
  const double rows = std::max(2.5 * std::max(1 / n_rivals, if_rare), 0.3);
  // A higher learning rate overfits sooner, so above 0.1 the penalty grows with it.
  const double haste = std::max(10 * params_.learning_rate, 1.0);
  return params_.reg_lambda.value_or(units_.hessians_can_vanish() ? rows * haste * units_.row : 0);
}

double Penalties::linear_lambda(double noise) const {
  return params_.linear_lambda.value_or(std::max(10 * rarity(units_), std::min(noise, 1.0)) *
                                        units_.row);
}

// A step that moves a score by at most the reach, and by no more than the Newton step, lowers the
// loss: the Hessian along it stays within a factor e, and on average within a factor 2.
double Penalties::max_step() const {
  const double reaches = std::min(1 / params_.learning_rate, 10.0);
  const double limit = params_.max_delta_step.value_or(reaches * units_.reach);
  return limit > 0 ? limit : kInfinity;
}

LevelLimits Penalties::of_levels(const BinMapper& mapper) const {
  const auto n_levels = static_cast<std::int64_t>(mapper.n_bins()) - 1;
  const double level_rows = mapper.rows_per_level();
  if (n_levels <= params_.max_cat_to_onehot) return {};

  const double smoothing = std::min(level_rows / 2, 10.0);
  const double group_levels = std::min(static_cast<double>(n_levels) / 20, 8.0);
  const double group_rows = std::min(std::ceil(group_levels * level_rows), 100.0);
  const auto least_group =
      params_.min_data_per_group.value_or(static_cast<std::int64_t>(group_rows));
  return {.one_against_rest = false,
          .min_rows = share_ * params_.cat_smooth.value_or(smoothing),
          .prior = params_.cat_smooth.value_or(smoothing * units_.row),
          .l2 = params_.cat_l2.value_or(10 * units_.row),
          .l2_of_one = params_.cat_l2.value_or(0),
          .min_group_rows = static_cast<std::int64_t>(share_ * static_cast<double>(least_group)),
          .lifts_rows = !params_.cat_smooth,
          .lifts_group = !params_.min_data_per_group};
}

// At first each of K classes has a probability of about 1 / K, so Newton steps are up to K. Such
// steps commit the model to the first trees' borders between the classes.
TreeParams with_early_steps(TreeParams params, const Units& units, std::int64_t iteration) {
  if (params.max_delta_step || units.n_classes <= 3) return params;
  const double first = std::max(30 / static_cast<double>(units.n_classes), 1.0);
  const double limit = first + 0.4 * params.learning_rate * as_double(iteration);
  params.max_delta_step = std::min(limit, Penalties(params, units).max_step());
  return params;
}

}  // namespace silvic
