#include "learner/numerical_search.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace silvic {
namespace {

constexpr std::size_t kBlock = 64;

struct Boundaries {
  BinSums bins;
  std::size_t n;
  Sums extra;  // on the left side too
  bool highest_first;
};

struct Peak {
  double gain = 0;
  std::size_t boundary = 0;
};

// The first of the boundaries with the largest gain, if that is above `best`. Few blocks have one,
// and a cheap bound rules out the others.
template <bool Plain>
SILVIC_LOOP Peak scan(Boundaries boundaries, SplitGain gain, double best) {
  const auto [bins, n, extra, highest_first] = boundaries;
  const std::size_t size = std::min(n, kBlock);
  Peak peak{best};
  for (std::size_t done = 0; done < n; done += size) {
    // The last block overlaps its neighbour, so that all have one length.
    const std::size_t skipped = std::min(done, n - size);
    const std::size_t first = highest_first ? n - size - skipped : skipped;
    const double bar = gain.bar(peak.gain);
    std::int64_t n_hopeful = 0;
    for (std::size_t t = first; t < first + size; ++t) {
      const Sums left = bins.through(t) + extra;
      n_hopeful += gain.could_clear(bar, left.gradient, left.hessian) ? 1 : 0;
    }
    if (n_hopeful == 0) continue;

    // Gains are never negative, so their bits order as they do.
    std::array<std::int64_t, kBlock> gains;  // NOLINT(*-member-init): written next
    std::int64_t largest = 0;
    for (std::size_t i = 0; i < size; ++i) {
      gains[i] = std::bit_cast<std::int64_t>(gain.of<Plain>(bins.through(first + i) + extra));
      largest = std::max(largest, gains[i]);
    }
    if (std::bit_cast<double>(largest) <= peak.gain) continue;
    std::size_t i = highest_first ? size - 1 : 0;
    while (gains[i] != largest) i = highest_first ? i - 1 : i + 1;
    peak = {std::bit_cast<double>(largest), first + i};
  }
  return peak;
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
  const auto search = [&](std::size_t n, Sums extra, bool missing_left) {
    const Boundaries boundaries{bins, n, extra, missing_left};
    const auto [largest, t] = gain.is_plain()
                                  ? vectorized<scan<true>>(boundaries, gain, best.gain)
                                  : vectorized<scan<false>>(boundaries, gain, best.gain);
    if (largest > best.gain) {
      best = threshold_split(largest, bins.through(t) + extra, t, missing_left);
    }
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
