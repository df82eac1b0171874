#include "objective/binary_metrics.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/require.hpp"
#include "numeric/sort.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {
namespace {

// The weight of each class at or above a score.
struct CurvePoint {
  double positive = 0;
  double negative = 0;
};

// Adds `area(before, after)` over the distinct scores, from the highest down. Returns the sum and
// the last point.
template <class Area>
std::pair<double, CurvePoint> integrate(const Targets& targets, std::span<const double> scores,
                                        const Area& area) {
  require(scores.size() == targets.y.size(), "the scores have the wrong shape");
  struct Entry {
    double key;
    std::size_t row;
  };
  std::vector<Entry> entries(scores.size());
  double heaviest = 0;
  for (std::size_t row = 0; row < scores.size(); ++row) {
    require(!std::isnan(scores[row]), "a score is NaN");
    entries[row] = {-scores[row], row};
    heaviest = std::max(heaviest, targets.weight(row));
  }
  sort_by_key(std::span(entries), [](const Entry& entry) { return entry.key; });

  const FixedPoint grid(heaviest, std::ssize(scores));
  std::int64_t positive = 0;
  std::int64_t negative = 0;
  CurvePoint before;
  double sum = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::size_t row = entries[i].row;
    (targets.y[row] == 1 ? positive : negative) += grid.encode(targets.weight(row));
    if (i + 1 < entries.size() && entries[i + 1].key == entries[i].key) continue;
    const CurvePoint after{static_cast<double>(positive), static_cast<double>(negative)};
    sum += area(before, after);
    before = after;
  }
  return {sum, before};
}

}  // namespace

double roc_auc(const Targets& targets, std::span<const double> scores) {
  const auto [sum, all] = integrate(targets, scores, [](CurvePoint before, CurvePoint after) {
    return (after.negative - before.negative) * (before.positive + after.positive) / 2;
  });
  return sum / (all.positive * all.negative);
}

double average_precision(const Targets& targets, std::span<const double> scores) {
  const auto [sum, all] = integrate(targets, scores, [](CurvePoint before, CurvePoint after) {
    const double found = after.positive - before.positive;
    return found > 0 ? found * after.positive / (after.positive + after.negative) : 0;
  });
  return sum / all.positive;
}

}  // namespace silvic
