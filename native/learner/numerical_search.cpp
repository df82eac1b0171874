#include "learner/numerical_search.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace silvic {
namespace {

// Writes the gain of each of the first `n` boundaries, with `extra` on the left side too, and
// returns the largest. Gains are never negative, so their bits order as they do.
template <bool Plain>
SILVIC_LOOP double scan(BinSums bins, std::size_t n, Sums extra, SplitGain gain,
                        double* __restrict gains) {
  std::int64_t largest = 0;
  for (std::size_t t = 0; t < n; ++t) {
    gains[t] = gain.of<Plain>(bins.through(t) + extra);
    largest = std::max(largest, std::bit_cast<std::int64_t>(gains[t]));
  }
  return std::bit_cast<double>(largest);
}

Split threshold_split(double gain, Sums left, std::size_t threshold, bool missing_left) {
  Split split;
  split.gain = gain;
  split.left = left;
  split.threshold = static_cast<Bin>(threshold);
  split.missing_left = missing_left;
  return split;
}

Sums missing_sums(const Feature& feature, BinSums bins) {
  return feature.mapper.has_nan_bin() ? bins.in(feature.n_bins - 1) : Sums{};
}

}  // namespace

void search_thresholds(const Feature& feature, BinSums bins, const SplitGain& gain, Split& best) {
  std::array<double, 256> gains;  // NOLINT(*-member-init): each scan writes what is then read
  const auto search = [&](std::size_t n, Sums extra, bool missing_left) {
    const double largest = gain.is_plain()
                               ? vectorized<scan<true>>(bins, n, extra, gain, gains.data())
                               : vectorized<scan<false>>(bins, n, extra, gain, gains.data());
    if (largest <= best.gain) return;
    std::size_t t = missing_left ? n - 1 : 0;
    while (gains[t] != largest) t = missing_left ? t - 1 : t + 1;
    best = threshold_split(largest, bins.through(t) + extra, t, missing_left);
  };
  const std::size_t n_present = feature.mapper.upper_bounds().size();
  const Sums missing = missing_sums(feature, bins);
  search(n_present - 1, missing, true);
  // The extra boundary at the top sets missing against all present values.
  if (missing.count > 0) search(n_present, {}, false);
}

void try_random_threshold(const Feature& feature, BinSums bins, const SplitGain& gain, Draws draws,
                          Split& best) {
  const std::span<const std::int64_t> counts(bins.count, feature.mapper.upper_bounds().size());
  const auto lowest = std::upper_bound(counts.begin(), counts.end(), 0) - counts.begin();
  const auto highest =
      std::lower_bound(counts.begin(), counts.end(), counts.back()) - counts.begin();
  if (lowest >= highest) return;
  const std::size_t t = lowest + draws.below(static_cast<std::uint32_t>(highest - lowest));

  const auto attempt = [&](Sums left, bool missing_left) {
    const double value = gain.of(left);
    if (value > best.gain) best = threshold_split(value, left, t, missing_left);
  };
  attempt(bins.through(t), false);
  const Sums missing = missing_sums(feature, bins);
  if (missing.count > 0) attempt(bins.through(t) + missing, true);
}

}  // namespace silvic
