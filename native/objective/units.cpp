#include "objective/units.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/buffer.hpp"

namespace silvic {
namespace {

// The mean of the positive values of `of_row`, or 0 if there are none. The largest 5% are first cut
// down to the rest, so that a few outliers don't set the penalties for all rows.
template <class OfRow>
double typical(std::size_t n_rows, const OfRow& of_row, const Context& context) {
  Buffer<Residual> found(n_rows);
  std::size_t n_found = 0;
  for (std::size_t row = 0; row < n_rows; ++row) {
    if (const double value = of_row(row); value > 0) found[n_found++] = {value, 1};
  }
  const std::span<const Residual> positive = found.span().first(n_found);
  const double cap = locate({&positive, 1}, {0.95}, context).front();
  Buffer<double> capped(n_found);
  for (std::size_t i = 0; i < n_found; ++i) capped[i] = std::min(positive[i].value, cap);
  const auto count = std::max<std::int64_t>(context.shards.total(std::ssize(positive)), 1);
  return reproducible_sum(capped.span(), context) / static_cast<double>(count);
}

}  // namespace

// Hessians that can vanish are no measure of a row: those of a class with a share of 0.1% are about
// 0.001, yet one row of that class pulls its leaf with a gradient of 1. So there a row counts for
// the gap between the typical gradients that pull up and those that pull down.
std::vector<Units> measure_units(Objective& objective, const Scores& start,
                                 const Context& context) {
  const Targets& targets = objective.targets();
  const std::size_t n = start.n_rows;
  const auto weight = [&](std::size_t row) { return targets.weight(row); };
  const bool is_weighted = context.shards.total(std::ssize(targets.weights)) > 0;
  const double typical_weight = is_weighted ? typical(n, weight, context) : 1;
  if (objective.has_unit_hessian()) return {start.n_outputs, Units{kInfinity, typical_weight}};

  const std::vector<double> reaches = objective.reach(start, context);
  const auto n_global_rows =
      static_cast<double>(context.shards.total(static_cast<std::int64_t>(n)));
  objective.prepare(start, 0, context);
  Buffer<double> gradients(n);
  Buffer<double> hessians(n);
  std::vector<Units> units;
  for (std::size_t k = 0; k < start.n_outputs; ++k) {
    objective.derivatives(k, start, 0, gradients.span(), hessians.span());
    for (std::size_t i = 0; i < n; ++i) {
      gradients[i] /= reaches[k];
      // Rounding must not decide the side of a row whose target equals the constant.
      if (std::abs(gradients[i]) <= 1e-9 * hessians[i]) gradients[i] = 0;
      hessians[i] *= weight(i);
    }
    const auto gap = [&](const auto& factor) {
      return typical(
                 n, [&](auto i) { return factor(i) * gradients[i]; }, context) +
             typical(n, [&](auto i) { return factor(i) * -gradients[i]; }, context);
    };
    double row = gap(weight);
    // Heavy rows of the other classes pull little at first, but with all their weight later.
    if (is_weighted && targets.n_classes > 0) {
      row = std::max(row, gap([&](auto) { return typical_weight; }));
    }
    if (row == 0) row = typical(n, [&](auto i) { return hessians[i]; }, context);
    if (row == 0) row = typical_weight;
    const double total = reproducible_sum(hessians.span(), context) / row;
    units.push_back({reaches[k], row, total, total / n_global_rows, targets.n_classes});
  }
  return units;
}

}  // namespace silvic
