#include "learner/categorical_search.hpp"

#include <algorithm>

namespace silvic {

Split CategoricalSearch::level_split(double gain, Sums left, std::span<const Level> levels,
                                     double extra_l2) {
  Split split;
  split.gain = gain;
  split.left = left;
  split.extra_l2 = extra_l2;
  for (const Level level : levels) split.levels.push_back(level.bin);
  return split;
}

void CategoricalSearch::collect_levels(const Feature& feature, BinSums bins, double min_rows,
                                       double prior) {
  levels_.clear();
  min_rows = std::max(min_rows, 1.0);
  for (std::size_t bin = 1; bin < feature.n_bins; ++bin) {
    if (as_double(bins.count[bin] - bins.count[bin - 1]) < min_rows) continue;
    const Sums sums = bins.in(bin);
    // Rounding can leave a level without any Hessian; half a step keeps its mean a number.
    const double curvature = std::max(as_double(sums.hessian) + prior * scales_.hessian, 0.5);
    levels_.push_back({as_double(sums.gradient) / curvature, static_cast<Bin>(bin)});
  }
}

void CategoricalSearch::scan_prefixes(std::span<const Level> ordered, BinSums bins,
                                      const SplitGain& gain, const LevelLimits& limits,
                                      Split& best) const {
  const double extra_l2 = limits.l2 * scales_.hessian;
  const SplitGain penalized = gain.with_more_l2(extra_l2);
  Sums left;
  std::int64_t rows_at_last_try = 0;
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    left = left + bins.in(ordered[i].bin);
    if (gain.node().count - left.count < limits.min_group_rows) return;
    if (!gain.limits().allow_child(left)) continue;
    if (left.count - rows_at_last_try < limits.min_group_rows) continue;
    rows_at_last_try = left.count;
    const double value = penalized.of(left);
    if (value > best.gain) best = level_split(value, left, ordered.first(i + 1), extra_l2);
  }
}

void CategoricalSearch::search(const Feature& feature, BinSums bins, const SplitGain& gain,
                               Split& best) {
  const LevelLimits limits = penalties_.of_levels(feature.mapper);
  if (limits.one_against_rest) {
    for (std::size_t bin = 1; bin < feature.n_bins; ++bin) {
      const double value = gain.of(bins.in(bin));
      const Level level{0, static_cast<Bin>(bin)};
      if (value > best.gain) best = level_split(value, bins.in(bin), {&level, 1}, 0);
    }
    return;
  }
  collect_levels(feature, bins, limits.min_rows, limits.prior);
  const auto longest =
      std::min<std::int64_t>(params_.max_cat_threshold, (std::ssize(levels_) + 1) / 2);
  const auto scan_from_one_end = [&](auto comes_first) {
    std::partial_sort(levels_.begin(), levels_.begin() + longest, levels_.end(), comes_first);
    scan_prefixes(std::span(levels_).first(longest), bins, gain, limits, best);
  };
  scan_from_one_end([](Level a, Level b) { return a < b; });
  scan_from_one_end([](Level a, Level b) { return b < a; });
}

void CategoricalSearch::try_random_prefix(const Feature& feature, BinSums bins,
                                          const SplitGain& gain, Draws draws, Split& best) {
  const LevelLimits limits = penalties_.of_levels(feature.mapper);
  collect_levels(feature, bins, limits.min_rows, limits.prior + penalties_.reg_lambda());
  if (levels_.size() < 2) return;
  // Among many levels, only the prefixes that leave at most max_cat_threshold on one side count.
  const std::int64_t n_prefixes = std::ssize(levels_) - 1;
  const std::int64_t n_allowed = std::min(n_prefixes, 2 * params_.max_cat_threshold);
  std::int64_t length = 1 + draws.below(static_cast<std::uint32_t>(n_allowed));
  if (length > params_.max_cat_threshold) length += n_prefixes - n_allowed;
  std::nth_element(levels_.begin(), levels_.begin() + length, levels_.end());
  const auto prefix = std::span(levels_).first(length);
  Sums left;
  for (const Level level : prefix) left = left + bins.in(level.bin);
  const double extra_l2 = limits.l2 * scales_.hessian;
  const double value = gain.with_more_l2(extra_l2).of(left);
  if (value > best.gain) best = level_split(value, left, prefix, extra_l2);
}

}  // namespace silvic
