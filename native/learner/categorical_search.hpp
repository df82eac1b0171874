// Sets of levels on a categorical feature. Bin 0, with missing and rare levels, always goes right.
//
// For a quadratic loss the best set is a prefix of the levels ordered by mean gradient (Fisher,
// "On grouping for maximum homogeneity", 1958). The limits and penalties keep that order from
// fitting noise. Both searches replace `best` only with a larger gain, and work in `levels`, which
// has room for every bin.
#pragma once

#include "learner/feature_rule.hpp"

namespace silvic {

struct Level {
  double mean;
  Bin bin;
};

namespace detail {

// Some levels as seen from one end: the low one if `Step` is 1, and the high one if it is -1.
template <int Step>
class LevelsFromEnd {
 public:
  SILVIC_ANYWHERE LevelsFromEnd(Level* levels, std::size_t size)
      : end_(Step > 0 ? levels : levels + size - 1), size_(size) {}

  SILVIC_ANYWHERE Level& operator[](std::size_t i) const {
    return end_[Step * static_cast<std::ptrdiff_t>(i)];
  }

  // Brings the `n` levels that belong at this end there, in order. This is std::partial_sort,
  // which a kernel can't call.
  SILVIC_ANYWHERE void sort_first(std::size_t n) const {
    for (std::size_t at = n / 2; at-- > 0;) sink((*this)[at], at, n);
    for (std::size_t i = n; i < size_ && n > 0; ++i) {
      if (comes_first((*this)[i], *end_)) trade_top(i, n);
    }
    for (std::size_t heap = n; heap-- > 1;) trade_top(heap, heap);
  }

 private:
  SILVIC_ANYWHERE static bool comes_first(const Level& a, const Level& b) {
    const Level& low = Step > 0 ? a : b;
    const Level& high = Step > 0 ? b : a;
    return low.mean < high.mean || (low.mean == high.mean && low.bin < high.bin);
  }

  // The first `heap` levels form a heap, with the one that comes last on top.
  SILVIC_ANYWHERE void sink(Level own, std::size_t at, std::size_t heap) const {
    for (std::size_t child = 2 * at + 1; child < heap; at = child, child = 2 * at + 1) {
      if (child + 1 < heap) child += comes_first((*this)[child], (*this)[child + 1]) ? 1 : 0;
      if (!comes_first(own, (*this)[child])) break;
      (*this)[at] = (*this)[child];
    }
    (*this)[at] = own;
  }

  SILVIC_ANYWHERE void trade_top(std::size_t other, std::size_t heap) const {
    const Level own = (*this)[other];
    (*this)[other] = *end_;
    sink(own, 0, heap);
  }

  Level* end_;
  std::size_t size_;
};

SILVIC_LOOP Cut level_cut(double gain, Sums left, double extra_l2, std::size_t first,
                          std::size_t n) {
  return {gain,
          left,
          extra_l2,
          0,
          false,
          static_cast<std::uint32_t>(first),
          static_cast<std::uint32_t>(n)};
}

// Whether it has enough rows or strong evidence.
SILVIC_LOOP bool is_eligible(const LevelLimits& limits, const SplitGain& gain, Sums level) {
  const double usual = limits.min_rows > 1 ? limits.min_rows : 1;
  const double if_strong = limits.lifts_rows ? 0 : usual;
  return as_double(level.count) >= (gain.is_strong(level) ? if_strong : usual);
}

// Rounding can leave a level without any Hessian; half a step keeps its mean a number.
SILVIC_LOOP double mean_of_level(const LevelLimits& limits, Sums level) {
  return as_double(level.gradient) / clamp(as_double(level.hessian) + limits.prior, 0.5, kInfinity);
}

// Lists the eligible levels, and returns their number.
template <class Bins>
SILVIC_LOOP std::size_t collect_levels(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                                       Level* levels) {
  std::size_t n = 0;
  for (std::size_t bin = 1; bin < feature.n_bins; ++bin) {
    const Sums sums = sums_in(bins, bin);
    if (is_eligible(feature.levels, gain, sums))
      levels[n++] = {mean_of_level(feature.levels, sums), static_cast<Bin>(bin)};
  }
  return n;
}

// Tries the sets of up to `longest` levels from one end of all `n`, where they are in order.
template <int Step, class Bins>
SILVIC_LOOP void scan_end(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                          Level* levels, std::size_t n, std::size_t longest, Cut& best) {
  const LevelsFromEnd<Step> ordered(levels, n);
  const LevelLimits& limits = feature.levels;
  Sums left;
  std::int64_t rows_at_last_try = 0;
  const SplitGain of_sets = gain.with_more_l2(limits.l2);
  const double least_square = 0.999 * gain.strong_excess() * gain.strong_excess();
  double bar = of_sets.bar(best.gain);
  for (std::size_t length = 1; length <= longest; ++length) {
    left = left + sums_in(bins, ordered[length - 1].bin);
    // Negative if the set falls short of a limit. A branch for each would be mispredicted.
    const ChildSize usual = gain.limits().usual;
    const std::int64_t margin = (left.count - usual.count) | (left.hessian - usual.hessian) |
                                (gain.node().count - left.count - limits.min_group_rows) |
                                (left.count - rows_at_last_try - limits.min_group_rows);
    rows_at_last_try = margin >= 0 ? left.count : rows_at_last_try;
    const double excess = gain.excess(left);
    const bool may_be_strong = excess * excess > least_square * static_cast<double>(length);
    const bool could_clear =
        (length == 1 ? gain : of_sets).could_clear(bar, left.gradient, left.hessian);
    if (!(could_clear && (margin >= 0 || may_be_strong))) continue;
    if (margin < 0 && !(limits.lifts_group && gain.is_strong(left, length))) continue;
    const double l2 = limits.l2_for(length);
    const double value = gain.for_cuts(feature.cut_bits, length).with_more_l2(l2).of(left);
    if (!(value > best.gain)) continue;
    best = level_cut(value, left, l2, Step > 0 ? 0 : n - length, length);
    bar = of_sets.bar(value);
  }
}

}  // namespace detail

// Of the `n` levels that are listed, the `longest` at each end are in order.
struct LevelEnds {
  std::size_t n = 0;
  std::size_t longest = 0;
};

SILVIC_LOOP std::size_t longest_set(const FeatureRule& feature, std::size_t n_eligible) {
  const std::size_t half = (n_eligible + 1) / 2;
  return feature.most_levels < half ? feature.most_levels : half;
}

SILVIC_LOOP void sort_ends(Level* levels, LevelEnds ends) {
  if (ends.n == 0) return;
  // The two ends share the middle level at most.
  const std::size_t n_others = ends.n - ends.longest;
  detail::LevelsFromEnd<1>(levels, ends.n).sort_first(ends.longest);
  detail::LevelsFromEnd<-1>(levels + ends.longest, n_others)
      .sort_first(ends.longest < n_others ? ends.longest : n_others);
}

template <class Bins>
SILVIC_LOOP LevelEnds order_levels(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                                   Level* levels) {
  const std::size_t n = detail::collect_levels(feature, bins, gain, levels);
  const LevelEnds ends{n, longest_set(feature, n)};
  sort_ends(levels, ends);
  return ends;
}

template <class Bins>
SILVIC_LOOP void search_levels(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                               Level* levels, Cut& best) {
  if (feature.levels.one_against_rest) {
    for (std::size_t bin = 1; bin < feature.n_bins; ++bin) {
      const double value = gain.of(sums_in(bins, bin));
      if (!(value > best.gain)) continue;
      best = detail::level_cut(value, sums_in(bins, bin), 0, 0, 1);
      levels[0] = {0, static_cast<Bin>(bin)};
    }
    return;
  }
  const auto [n, longest] = order_levels(feature, bins, gain, levels);
  if (n == 0) return;
  detail::scan_end<1>(feature, bins, gain, levels, n, longest, best);
  detail::scan_end<-1>(feature, bins, gain, levels, n, longest, best);
}

// Tries one prefix, of random length, of the ordered levels.
template <class Bins>
SILVIC_LOOP void try_random_prefix(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                                   Draws draws, Level* levels, Cut& best) {
  const std::size_t n = detail::collect_levels(feature, bins, gain, levels);
  if (n < 2) return;
  // Among many levels, only the prefixes that leave at most max_cat_threshold on one side count.
  const std::size_t n_allowed = n - 1 < 2 * feature.most_levels ? n - 1 : 2 * feature.most_levels;
  std::size_t length = 1 + draws.below(static_cast<std::uint32_t>(n_allowed));
  if (length > feature.most_levels) {
    length += n - 1 - n_allowed;
    detail::LevelsFromEnd<-1>(levels, n).sort_first(n - length);
  } else {
    detail::LevelsFromEnd<1>(levels, n).sort_first(length);
  }
  Sums left;
  for (std::size_t i = 0; i < length; ++i) left = left + sums_in(bins, levels[i].bin);
  const double l2 = feature.levels.l2_for(length);
  const double value = gain.for_cuts(feature.cut_bits, length).with_more_l2(l2).of(left);
  if (value > best.gain) best = detail::level_cut(value, left, l2, 0, length);
}

}  // namespace silvic
