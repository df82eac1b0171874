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

double Penalties::min_child_weight() const {
  // The limit is at most a tenth of the total, so even a very rare class can fill ten leaves.
  const double rows = std::max(std::min(rarity(units_), units_.total_hessian / 10), 1e-3);
  return params_.min_child_weight.value_or(rows * units_.row);
}

double Penalties::reg_lambda() const {
  // With many classes, a row's probability is changed by many trees in each iteration, so each tree
  // needs a smaller penalty.
  const auto n_rivals = static_cast<double>(std::max<std::size_t>(units_.n_classes, 2) - 1);
  const double rows = std::max(2.5 * std::max(1 / n_rivals, rarity(units_)), 0.3);
  // A higher learning rate overfits sooner, so above 0.1 the penalty grows with it.
  const double haste = std::max(10 * params_.learning_rate, 1.0);
  return params_.reg_lambda.value_or(units_.hessians_can_vanish() ? rows * haste * units_.row : 0);
}

double Penalties::linear_lambda() const {
  return params_.linear_lambda.value_or(std::max(10 * rarity(units_), 0.3) * units_.row);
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
  // If a typical level has only about min_child_samples rows, it can hardly be a leaf by itself, so
  // levels are split in sets. With up to three levels, every set is one level against the rest
  // anyway.
  const bool must_group = !params_.min_data_per_group && n_levels > 3 &&
                          level_rows <= 1.25 * static_cast<double>(params_.min_child_samples);
  if (n_levels <= params_.max_cat_to_onehot && !must_group) return {};

  const double smoothing = std::min(level_rows / 2, 10.0);
  const double group_levels = std::min(static_cast<double>(n_levels) / 20, 8.0);
  const double group_rows = std::min(std::ceil(group_levels * level_rows), 100.0);
  const auto least_group =
      params_.min_data_per_group.value_or(static_cast<std::int64_t>(group_rows));
  return {false, share_ * params_.cat_smooth.value_or(smoothing),
          params_.cat_smooth.value_or(smoothing * units_.row),
          params_.cat_l2.value_or(10 * units_.row),
          static_cast<std::int64_t>(share_ * static_cast<double>(least_group))};
}

}  // namespace silvic
