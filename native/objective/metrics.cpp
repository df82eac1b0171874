#include "objective/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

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

double accuracy(const Objective& scored, const Scores& scores, const Context& context) {
  return scored.mean_of_rows(context, [&](std::size_t row) {
    std::size_t best = scores.n_outputs == 1 && scores.of(0)[row] > 0 ? 1 : 0;
    for (std::size_t k = 1; k < scores.n_outputs; ++k)
      best = scores.of(k)[row] > scores.of(best)[row] ? k : best;
    return static_cast<double>(best) == scored.targets().y[row] ? 1.0 : 0.0;
  });
}

double clipped_log_loss(const Objective& scored, const Scores& scores, const Context& context) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  return scored.mean_of(context, [&](std::size_t first, std::span<double> out) {
    const double* y = &scored.targets().y[first];
    std::vector<double> values(scores.n_outputs * out.size());
    const Scores block{values.data(), scores.n_outputs, out.size()};
    const bool is_binary = scores.n_outputs == 1;
    for (std::size_t k = 0; k < scores.n_outputs; ++k) {
      for (std::size_t i = 0; i < out.size(); ++i)
        block.of(k)[i] = (is_binary ? 2 * y[i] - 1 : 1) * scores.of(k)[first + i];
    }
    apply_link(scored.link(), 1, block, Threads(1));
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] =
          clamp(block.of(is_binary ? 0 : static_cast<std::size_t>(y[i]))[i], kLeast, 1 - kLeast);
    for (double& value : out) value = -portable_log(value);
  });
}

double regression_metric(std::string_view metric, const Objective& scored, const Scores& scores,
                         std::size_t output, const Context& context) {
  const double* y = scored.targets().y_of(output);
  const bool is_absolute = metric == "mean_absolute_error";
  const double error = scored.mean_of(context, [&](std::size_t first, std::span<double> out) {
    std::copy_n(scores.of(output) + first, out.size(), out.data());
    apply_link(scored.link(), 1, {out.data(), 1, out.size()}, Threads(1));
    for (std::size_t i = 0; i < out.size(); ++i) {
      const double own = std::abs(out[i] - y[first + i]);
      out[i] = is_absolute ? own : own * own;
    }
  });
  if (is_absolute || metric == "mean_squared_error") return error;
  if (metric == "root_mean_squared_error") return std::sqrt(error);
  require(metric == "r2", "the metric is unknown");
  if (context.shards.total(static_cast<std::int64_t>(scored.n_rows())) < 2)
    return std::numeric_limits<double>::quiet_NaN();
  const double variance = scored.variance_of({y, scored.n_rows()}, context);
  if (variance == 0) return error == 0 ? 1 : 0;
  return 1 - error / variance;
}

}  // namespace

std::vector<Row> rank_in_queries(std::span<const double> scores, std::span<const Row> query_ends) {
  require(std::ranges::is_sorted(query_ends) && !query_ends.empty() &&
              query_ends.back() == scores.size(),
          "the queries don't cover the rows");
  require(std::ranges::none_of(scores, [](double own) { return std::isnan(own); }),
          "a score is NaN");
  std::vector<Row> rows(scores.size());
  std::iota(rows.begin(), rows.end(), 0);
  Row begin = 0;
  for (const Row end : query_ends) {
    std::sort(rows.begin() + std::exchange(begin, end), rows.begin() + end,
              [&](Row a, Row b) { return scores[a] == scores[b] ? a < b : scores[a] > scores[b]; });
  }
  return rows;
}

double measure(std::string_view metric, const Objective& scored, const Scores& scores,
               const Context& context) {
  const Targets& targets = scored.targets();
  if (targets.n_classes == 0) {
    require(scores.n_outputs == targets.n_columns, "the metric needs a score for each target");
    double total = 0;
    for (std::size_t k = 0; k < scores.n_outputs; ++k)
      total += regression_metric(metric, scored, scores, k, context);
    return total / static_cast<double>(scores.n_outputs);
  }
  if (metric == "accuracy") return accuracy(scored, scores, context);
  if (metric == "log_loss") return clipped_log_loss(scored, scores, context);
  require(scores.n_outputs == 1 && context.shards.is_alone(), "the metric needs two classes");
  if (metric == "roc_auc") return roc_auc(targets, {scores.values, scores.n_rows});
  require(metric == "average_precision", "the metric is unknown");
  return average_precision(targets, {scores.values, scores.n_rows});
}

}  // namespace silvic
