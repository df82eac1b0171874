#include "engine/level_order.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "numeric/flags.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

// The levels are dealt out to this many piles.
constexpr std::size_t kPiles = 64;
// Counting takes quadratic time, so more levels than this go through a heap.
constexpr std::size_t kMostCounted = 192;
constexpr double kNoMean = std::numeric_limits<double>::quiet_NaN();

using Ranks = std::array<std::int64_t, kMostCounted>;

// Writes kNoMean for a level that isn't eligible, and returns the number of the others.
template <std::size_t Words>
SILVIC_LOOP std::size_t find_means(CellFormat format, const Word* __restrict cells,
                                   std::span<double> means, LevelLimits limits, SplitGain gain) {
  for (std::size_t i = 0; i < means.size(); ++i) {
    const Sums sums = format.unpack<Words>(cells + i * Words);
    const double mean = detail::mean_of_level(limits, sums);
    means[i] = detail::is_eligible(limits, gain, sums) ? mean : kNoMean;
  }
  std::size_t n_eligible = 0;
  for (const double mean : means) n_eligible += mean <= kInfinity ? 1 : 0;
  return n_eligible;
}

// For each of the first `n` values, how many of those are lower. It reads up to kPiles / 2 more.
struct CountLower {
  template <std::size_t Bytes>
  SILVIC_LOOP static void run(const double* values, std::size_t n, std::int64_t* out) {
    using Doubles = typename VectorOf<double, Bytes>::Type;
    using Tallies = typename VectorOf<std::int64_t, Bytes>::Type;
    using StoredDoubles = typename VectorOf<double, Bytes>::InMemory;
    using StoredTallies = typename VectorOf<std::int64_t, Bytes>::InMemory;
    constexpr std::size_t kVectors = 4;
    for (std::size_t first = 0; first < n; first += kVectors * Bytes / sizeof(double)) {
      std::array<Doubles, kVectors> own;  // NOLINT(*-member-init): written next
      for (std::size_t v = 0; v < kVectors; ++v)
        own[v] = reinterpret_cast<const StoredDoubles*>(values + first)[v];
      std::array<Tallies, kVectors> counts{};
      for (std::size_t j = 0; j < n; ++j) {
        const Doubles other = Doubles{} + values[j];
        for (std::size_t v = 0; v < kVectors; ++v) {
          if constexpr (Bytes == 64) {
            counts[v] = other < own[v] ? counts[v] + 1 : counts[v];
          } else {
            counts[v] -= (Tallies)(other < own[v]);
          }
        }
      }
      for (std::size_t v = 0; v < kVectors; ++v)
        reinterpret_cast<StoredTallies*>(out + first)[v] = counts[v];
    }
  }
};

// Each pile's lowest mean, and its highest one negated. `means` is whole rounds of the piles.
using Extremes = std::array<std::array<double, kPiles>, 2>;
SILVIC_LOOP Extremes find_extremes(std::span<const double> means) {
  Extremes found;
  auto& [low, high] = found;
  low.fill(kInfinity);
  high.fill(kInfinity);
  for (std::size_t first = 0; first < means.size(); first += kPiles) {
    for (std::size_t i = 0; i < kPiles; ++i) {
      const double mean = means[first + i];
      low[i] = mean < low[i] ? mean : low[i];
      high[i] = -mean < high[i] ? -mean : high[i];
    }
  }
  return found;
}

// At least `wanted` of the values are no higher than the result.
double limit_for(const std::array<double, kPiles>& values, std::size_t wanted) {
  std::array<std::int64_t, kPiles> ranks;  // NOLINT(*-member-init): written next
  in_widest_vectors<CountLower>(values.data(), kPiles, ranks.data());
  std::array<double, kPiles> by_rank;  // NOLINT(*-member-init)
  by_rank.fill(kNoMean);
  for (std::size_t i = 0; i < kPiles; ++i) by_rank[ranks[i]] = values[i];
  while (std::isnan(by_rank[wanted - 1])) --wanted;  // equal values share their lowest rank
  return by_rank[wanted - 1];
}

SILVIC_LOOP std::size_t list_outside(std::span<const double> means, double low, double high,
                                     std::uint8_t* __restrict flags, std::uint32_t* bins) {
  for (std::size_t i = 0; i < means.size(); ++i) {
    const int is_low = means[i] <= low ? 1 : 0;
    const int is_high = means[i] >= high ? 1 : 0;
    flags[i] = static_cast<std::uint8_t>(is_low | is_high);
  }
  return list_flagged({flags, means.size()}, 1, bins);
}

// Those of the bins from 1 on, then kNoMean up to a whole round of the piles.
std::size_t write_means(const FeatureRule& feature, LevelCells bins, const SplitGain& gain,
                        std::span<double> means) {
  const std::size_t n = feature.n_bins - 1;
  std::fill(means.begin() + static_cast<std::ptrdiff_t>(n), means.end(), kNoMean);
  return bins.cells.format.with_words([&](auto n_words) {
    const Word* cells = bins.cells.at(bins.step);
    if (bins.step > 1) {
      Word* together = bins.room->words.data();
      for (std::size_t i = 0; i < n; ++i)
        std::memcpy(together + i * n_words, cells + i * bins.step * n_words,
                    n_words * sizeof(Word));
      cells = together;
    }
    return vectorized<find_means<n_words>>(bins.cells.format, cells, means.first(n), feature.levels,
                                           gain);
  });
}

}  // namespace

LevelEnds order_levels(const FeatureRule& feature, LevelCells bins, const SplitGain& gain,
                       Level* levels) {
  LevelRoom& room = *bins.room;
  const std::size_t size = (feature.n_bins - 1 + kPiles - 1) / kPiles * kPiles;
  if (room.means.size() < size) {
    room = {std::vector<Word>(kByteBins * CellFormat::kMostWords), std::vector<double>(size),
            std::vector<std::uint8_t>(size), std::vector<std::uint32_t>(size)};
  }
  const std::span means(room.means.data(), size);
  const std::size_t n_eligible = write_means(feature, bins, gain, means);
  const std::size_t longest = longest_set(feature, n_eligible);
  double low = kInfinity;
  double high = kInfinity;
  if (n_eligible > 2 * kPiles && longest <= kPiles) {
    const Extremes extremes = vectorized<find_extremes>(std::span<const double>(means));
    low = limit_for(extremes[0], longest);
    high = -limit_for(extremes[1], longest);
  }
  const std::size_t n = vectorized<list_outside>(std::span<const double>(means), low, high,
                                                 room.flags.data(), room.bins.data());
  const auto level = [&](std::size_t i) {
    return Level{means[room.bins[i] - 1], static_cast<Bin>(room.bins[i])};
  };
  if (n > kMostCounted) {
    for (std::size_t i = 0; i < n; ++i) levels[i] = level(i);
    sort_ends(levels, {n, longest});
    return {n, longest};
  }
  std::array<double, kMostCounted> listed;  // NOLINT(*-member-init): written next
  std::fill_n(&listed[n == 0 ? 0 : (n - 1) / 32 * 32], 32, 0);
  for (std::size_t i = 0; i < n; ++i) listed[i] = level(i).mean;
  Ranks ranks;  // NOLINT(*-member-init)
  in_widest_vectors<CountLower>(listed.data(), n, ranks.data());
  std::array<std::uint8_t, kMostCounted> n_equal{};  // which go in the order of their bins
  for (std::size_t i = 0; i < n; ++i) levels[ranks[i] + n_equal[ranks[i]]++] = level(i);
  return {n, longest};
}

}  // namespace silvic
