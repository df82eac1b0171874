#include "objective/units.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "numeric/buffer.hpp"

namespace silvic {
namespace {

constexpr std::size_t kMeasuredRows = 2048;

// The least and the largest positive value of `of_row` on all shards, or two zeros.
template <class OfRow>
std::array<double, 2> positive_range(std::size_t n_rows, const OfRow& of_row,
                                     const Context& context) {
  // Positive doubles order as their bits do. The least one's are inverted, to be a maximum too.
  using Ends = std::array<std::int64_t, 2>;
  static constexpr Ends kNone{std::numeric_limits<std::int64_t>::min(), 0};
  const auto widen = [](Ends a, Ends b) {
    return Ends{std::max(a[0], b[0]), std::max(a[1], b[1])};
  };
  const Threads threads = context.threads.for_work(n_rows);
  std::vector<Ends> found(threads.count(), kNone);
  threads.run_blocks(n_rows, kMeasuredRows, [&](auto begin, auto end, auto worker) {
    std::uint64_t least = ~std::uint64_t{0};
    std::int64_t largest = 0;
    for (std::size_t row = begin; row < end; ++row) {
      const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(of_row(row)));
      least = std::min(least, static_cast<std::uint64_t>(bits) - 1);
      largest = std::max(largest, bits);
    }
    if (largest > 0)
      found[worker] = widen(found[worker], {~static_cast<std::int64_t>(least + 1), largest});
  });
  Ends ends = std::accumulate(found.begin(), found.end(), kNone, widen);
  context.shards.max(ends);
  if (ends[1] == 0) return {};
  return {std::bit_cast<double>(~ends[0]), std::bit_cast<double>(ends[1])};
}

// The mean of the positive values of `of_row`, or 0 if there are none. The largest 5% are first cut
// down to the rest, so that a few outliers don't set the penalties for all rows.
template <class OfRow>
double typical(std::size_t n_rows, const OfRow& of_row, const Context& context) {
  // A shortcut for an unweighted classifier, whose values are all equal.
  if (const auto [least, largest] = positive_range(n_rows, of_row, context); least == largest)
    return least;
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
  std::vector<Units> units;
  if (objective.has_unit_hessian()) {
    for (std::size_t k = 0; k < start.n_outputs; ++k)
      units.push_back({kInfinity, typical_weight, typical_weight, objective.refit(k)});
    return units;
  }

  const std::vector<double> reaches = objective.reach(start, context);
  const auto n_global_rows =
      static_cast<double>(context.shards.total(static_cast<std::int64_t>(n)));
  objective.prepare(start, 0, context);
  Buffer<double> gradients(n);
  Buffer<double> hessians(n);
  for (std::size_t k = 0; k < start.n_outputs; ++k) {
    context.threads.for_work(n).run_blocks(n, kMeasuredRows, [&](auto begin, auto end, auto) {
      objective.derivatives(k, start, begin, gradients.span().subspan(begin, end - begin),
                            hessians.span().subspan(begin, end - begin));
      for (std::size_t i = begin; i < end; ++i) {
        const double gradient = gradients[i] / reaches[k];
        // Rounding must not decide the side of a row whose target equals the constant.
        gradients[i] = std::abs(gradient) <= 1e-9 * hessians[i] ? 0 : gradient;
        hessians[i] *= weight(i);
      }
    });
    const auto gap = [&](const auto& factor) {
      const auto up = [&](auto i) { return factor(i) * gradients[i]; };
      const auto down = [&](auto i) { return -up(i); };
      const double above = typical(n, up, context);
      return above + typical(n, down, context);
    };
    double row = gap(weight);
    // At the start, heavy rows of the other classes have small gradients. Later they may count with
    // their whole weight, so the unit is at least the typical weight.
    if (is_weighted && targets.n_classes > 0) {
      row = std::max(row, gap([&](auto) { return typical_weight; }));
    }
    if (row == 0) row = typical(n, [&](auto i) { return hessians[i]; }, context);
    if (row == 0) row = typical_weight;
    const double total = reproducible_sum(hessians.span(), context) / row;
    units.push_back({reaches[k],
                     row,
                     typical_weight,
                     {},
                     total,
                     total / n_global_rows,
                     targets.n_classes,
                     !objective.link().curves.empty()});
  }
  return units;
}

void measure_gradient_spreads(Objective& objective, const Scores& start, const Context& context,
                              std::span<Units> units) {
  const Curve curve = objective.link().curve;
  if (curve == Curve::sigmoid || curve == Curve::softmax) return;
  objective.prepare(start, 0, context);
  Buffer<double> gradients(start.n_rows);
  Buffer<double> hessians(start.n_rows);
  for (std::size_t k = 0; k < start.n_outputs; ++k) {
    if (start.n_rows > 0) objective.derivatives(k, start, 0, gradients.span(), hessians.span());
    const auto size = [&](std::size_t row) {
      const double gradient = std::abs(gradients[row]);
      const bool is_rounding = gradient <= 1e-13 * hessians[row] * std::abs(start.of(k)[row]);
      return hessians[row] > 0 && !is_rounding ? gradient / std::sqrt(hessians[row]) : 0;
    };
    const double usual = typical(start.n_rows, size, context);
    units[k].typical_spread = units[k].spread = usual > 0 ? usual : kInfinity;
    if (usual == 0) continue;
    const auto square = [&](std::size_t row) {
      const double ratio = std::min(size(row) / usual, 1e50);
      return ratio * ratio;
    };
    units[k].spread *= std::sqrt(std::max(objective.mean_of_rows(context, square), 1e-50));
  }
}

}  // namespace silvic
