#include "learner/split_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/isa.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {
namespace {

constexpr double kFirstRowsPerLeaf = 500;
constexpr double kLeastRowsPerLeaf = 200;
// A tree counts as having at least this many leaves, since a smaller one must choose among nearly
// as many candidate splits.
constexpr std::int64_t kLeastLeaves = 20;
// A tree's passes over all rows take as long as several histogram updates for each row. So
// shrinking the sample below this many updates for each row would save next to nothing.
constexpr double kLeastUpdatesPerRow = 2;
// Up to this many rows the time goes into bins, and a sample saves next to nothing.
constexpr double kFewRows = 1 << 14;
// A sample cannot tell that it has missed a split. So it must be likely to hold this many rows of
// the rarest flag or level.
constexpr double kLeastRareRows = 50;
// A larger sample saves too little to pay for its drawing.
constexpr double kMostShare = 0.5;
// The share of a tree's gain that may be the sample's own noise.
constexpr double kTolerance = 0.25;
// For a row with the mean gradient and Hessian, the Hessian's term in its chance is this share of
// the gradient's term.
constexpr double kHessianPart = 0.25;

SILVIC_LOOP Derivatives find_largest(std::span<const Derivatives> rows) {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  for (const Derivatives& row : rows) {
    gradient = std::max(gradient, magnitude_bits(row.gradient));
    hessian = std::max(hessian, std::bit_cast<std::int64_t>(row.hessian));
  }
  return {std::bit_cast<double>(gradient), std::bit_cast<double>(hessian)};
}

using TwoTerms = std::array<double, 2>;

template <class Terms>
SILVIC_LOOP TwoTerms add_terms(std::span<const Derivatives> rows, FixedPoint of_first,
                               FixedPoint of_second, Terms terms) {
  std::int64_t first = 0;
  std::int64_t second = 0;
  for (const Derivatives& row : rows) {
    const TwoTerms own = terms(row.gradient, row.hessian);
    first += of_first.encode(own[0]);
    second += of_second.encode(own[1]);
  }
  return {of_first.decode(first), of_second.decode(second)};
}

// The means of two `terms`, each from 0 to its `largest`. The order of the rows doesn't matter.
template <class Terms>
TwoTerms means_of(std::span<const Derivatives> rows, TwoTerms largest, const Terms& terms) {
  const std::int64_t n = std::ssize(rows);
  const auto [first, second] = vectorized<add_terms<Terms>>(rows, FixedPoint(largest[0], n),
                                                            FixedPoint(largest[1], n), terms);
  return {first / as_double(n), second / as_double(n)};
}

}  // namespace

SampleSize::SampleSize(const TreeParams& params, const Dataset& data)
    : fixed_(params.split_sample) {
  const std::vector<Feature>& features = data.layout().features;
  const bool is_shallow = params.max_depth > 0 && params.max_depth < 17;
  const std::int64_t most = is_shallow ? std::int64_t{1} << params.max_depth : params.num_leaves;
  const auto n_leaves =
      static_cast<double>(std::max(std::min(params.num_leaves, most), kLeastLeaves));
  const double in_bag = params.subsample_freq > 0 ? params.subsample : 1;
  const double n_in_bag = static_cast<double>(data.n_global_rows()) * in_bag;
  const double n_updates =
      std::max(static_cast<double>(features.size()) * params.colsample_bytree, 1.0);
  least_ = std::max(kLeastRowsPerLeaf * n_leaves / n_in_bag, kLeastUpdatesPerRow / n_updates);
  least_ = std::max(least_, kLeastRareRows / (data.layout().rarest_rows * in_bag));
  if (n_in_bag <= kFewRows) least_ = 1;
  first_ = std::min(kFirstRowsPerLeaf * n_leaves / n_in_bag, kMostShare);
}

double SampleSize::share(double advice) const {
  const double wanted = std::max(advice > 0 ? advice : first_, least_);
  return fixed_.value_or(wanted > kMostShare ? 1 : wanted);
}

double SampleSize::advise(double share, double held) const {
  if (fixed_) return 0;
  if (share == 1) return 1;
  // The noise falls in proportion to the sample's rows, but one tree gives only a rough measure of
  // it. So the share changes by small steps.
  const double excess = clamp((1 - held) / kTolerance, 0.01, 100);
  return share * clamp(portable_exp(0.3 * portable_log(excess)), 0.85, 1.5);
}

Chances find_chances(std::span<const Derivatives> pilot, double share) {
  const Derivatives largest = vectorized<find_largest>(pilot);
  // An overflow is left for the pass over all rows to report.
  const auto is_usable = [](double value) { return value >= 1e-250 && value < kInfinity; };
  if (!is_usable(largest.gradient) || !is_usable(largest.hessian)) return {};
  const auto [gradient, hessian] =
      means_of(pilot, {largest.gradient, largest.hessian},
               [](double g, double h) { return TwoTerms{std::abs(g), h}; });
  const double factor = share / (1 + kHessianPart);
  Chances chances{false, factor / gradient, factor * kHessianPart / hessian};
  // Chances are capped at 1, which would make the sample too small. So all are scaled up, in steps
  // that never overshoot, until the expected size is right.
  for (int step = 0; step < 12; ++step) {
    const auto [certain, others] = means_of(pilot, {1, 1}, [chances](double g, double h) {
      const double own = chances.of(g, h);
      return TwoTerms{own >= 1 ? 1.0 : 0.0, own >= 1 ? 0.0 : own};
    });
    if (certain + others > 0.98 * share) return chances;
    const double growth = std::min((share - certain) / std::max(others, 1e-12), 1e3);
    chances = {false, chances.per_gradient * growth, chances.per_hessian * growth};
  }
  return {};
}

TreeParams limits_for_sample(TreeParams params, double share) {
  // Limits up to this many rows apply to the sample unchanged, and so hold on all rows too. Larger
  // limits are scaled down to the sample, with a margin. `renew` removes any split that then turns
  // out to break the limit on all rows.
  constexpr double kUnscaledRows = 20;
  params.path_smooth *= share;
  if (!params.min_child_samples) return params;
  const auto rows = static_cast<double>(*params.min_child_samples);
  const double expected = rows * share;
  const double scaled = std::max(expected + 2 * std::sqrt(expected), kUnscaledRows);
  params.min_child_samples = static_cast<std::int64_t>(std::min(rows, scaled));
  return params;
}

}  // namespace silvic
