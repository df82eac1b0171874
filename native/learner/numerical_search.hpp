// Thresholds on a numerical feature. Both searches replace `best` only with a larger gain.
#pragma once

#include <array>
#include <bit>

#include "learner/feature_rule.hpp"

namespace silvic {
namespace detail {

struct Boundaries {
  std::size_t begin;
  std::size_t end;
  Sums extra;  // on the left side too
  bool missing_left;
};

// Takes the first of the boundaries with the largest gain. Few blocks have one that beats `best`,
// and a cheap bound rules out the others.
template <bool Plain, class Bins>
SILVIC_LOOP void scan_boundaries(Bins bins, Boundaries boundaries, SplitGain gain, Cut& best) {
  constexpr std::size_t kBlock = 64;
  const auto [begin, end, extra, highest_first] = boundaries;
  const std::size_t n = end > begin ? end - begin : 0;
  const std::size_t size = n < kBlock ? n : kBlock;
  for (std::size_t done = 0; done < n; done += size) {
    // The last block starts early and overlaps the one before, so that all have the same length.
    const std::size_t skipped = done < n - size ? done : n - size;
    const std::size_t first = begin + (highest_first ? n - size - skipped : skipped);
    const double bar = gain.bar(best.gain);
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
      largest = gains[i] > largest ? gains[i] : largest;
    }
    if (std::bit_cast<double>(largest) <= best.gain) continue;
    std::size_t i = highest_first ? size - 1 : 0;
    while (gains[i] != largest) i = highest_first ? i - 1 : i + 1;
    best = {std::bit_cast<double>(largest), bins.through(first + i) + extra, 0,
            static_cast<Bin>(first + i), boundaries.missing_left};
  }
}

// The lowest of the first `n` bins up to which there are this many rows, or `n`.
template <class Bins>
SILVIC_LOOP std::size_t bin_that_reaches(Bins bins, std::size_t n, std::int64_t count) {
  std::size_t low = 0;
  // The steps don't depend on the counts, so no branch is mispredicted.
  for (; n > 1; n -= n / 2) low += bins.through(low + n / 2 - 1).count < count ? n / 2 : 0;
  return low + (n == 1 && bins.through(low).count < count ? 1 : 0);
}

}  // namespace detail

// Tries every boundary. Equal gains go to missing left before missing right, then to the highest
// bin for missing left and the lowest for missing right, as in LightGBM.
template <class Bins>
SILVIC_LOOP void search_thresholds(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                                   Cut& best) {
  const std::size_t n_present = feature.n_bins - (feature.has_nan_bin ? 1 : 0);
  const Sums missing = feature.has_nan_bin ? sums_in(bins, n_present) : Sums{};
  const auto [begin, end] = feature.thresholds;
  detail::Boundaries boundaries{begin, end < n_present ? end : n_present - 1, missing, true};
  while (true) {
    if (gain.is_plain()) {
      detail::scan_boundaries<true>(bins, boundaries, gain, best);
    } else {
      detail::scan_boundaries<false>(bins, boundaries, gain, best);
    }
    if (!boundaries.missing_left || missing.count == 0) return;
    // The extra boundary at the top sets missing against all present values.
    boundaries = {begin, end < n_present ? end : n_present, {}, false};
  }
}

// Tries one boundary, drawn uniformly between the node's lowest and highest occupied bins.
template <class Bins>
SILVIC_LOOP void try_random_threshold(const FeatureRule& feature, Bins bins, const SplitGain& gain,
                                      Draws draws, Cut& best) {
  const std::size_t n_present = feature.n_bins - (feature.has_nan_bin ? 1 : 0);
  const std::size_t lowest = detail::bin_that_reaches(bins, n_present, 1);
  const std::size_t highest =
      detail::bin_that_reaches(bins, n_present, bins.through(n_present - 1).count);
  if (lowest >= highest) return;
  const std::size_t t = lowest + draws.below(static_cast<std::uint32_t>(highest - lowest));

  const auto attempt = [&](Sums left, bool missing_left) {
    const double value = gain.of(left);
    if (value > best.gain) best = {value, left, 0, static_cast<Bin>(t), missing_left};
  };
  attempt(bins.through(t), false);
  const Sums missing = feature.has_nan_bin ? sums_in(bins, n_present) : Sums{};
  if (missing.count > 0) attempt(bins.through(t) + missing, true);
}

}  // namespace silvic
