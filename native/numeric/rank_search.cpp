#include "numeric/rank_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"

namespace silvic {
namespace {

constexpr std::size_t kSearchedValues = 256;

// Returns whether any value is NaN.
SILVIC_LOOP bool find_buckets(RankSearch::Buckets buckets, std::span<const double> values,
                              std::int32_t* __restrict out) {
  std::int64_t signs = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    out[i] = buckets.of(values[i]);
    signs |= magnitude_bits(kInfinity) - magnitude_bits(values[i]);
  }
  return signs < 0;
}

template <std::size_t Steps>
void search(std::span<const double> values, const std::int32_t* buckets,
            const std::uint8_t* bounds_before, const double* bounds, std::uint8_t* __restrict out) {
  const std::size_t n = values.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) {
    std::size_t rank = bounds_before[buckets[i]];
#pragma GCC unroll 8
    for (std::size_t half = (std::size_t{1} << Steps) / 2; half > 0; half /= 2) {
      rank += half * static_cast<std::size_t>(bounds[rank + half - 1] < values[i]);
    }
    out[i] = static_cast<std::uint8_t>(rank);
  }
}

constexpr auto kSearches = []<std::size_t... Steps>(std::index_sequence<Steps...>) {
  return std::array{&search<Steps>...};
}(std::make_index_sequence<9>{});

SILVIC_LOOP void rank_nan(std::span<const double> values, std::uint8_t rank,
                          std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = std::isnan(values[i]) ? rank : out[i];
}

}  // namespace

RankSearch::RankSearch(std::span<const double> bounds, std::size_t buckets_per_bound)
    : bounds_before_(buckets_per_bound * bounds.size() + 1), bounds_(bounds.begin(), bounds.end()) {
  const auto finite = bounds.first(std::ranges::lower_bound(bounds, kInfinity) - bounds.begin());
  if (finite.size() > 1) {
    const auto last = static_cast<double>(bounds_before_.size() - 1);
    buckets_ = {finite.front(), last / (finite.back() - finite.front()), last};
  }
  for (const double bound : finite) ++bounds_before_[buckets_.of(bound)];
  n_steps_ = std::bit_width(std::ranges::max(bounds_before_));
  std::uint8_t before = 0;
  for (std::uint8_t& count : bounds_before_) before += std::exchange(count, before);
  bounds_.resize(bounds.size() + (std::size_t{1} << n_steps_), kInfinity);
}

bool RankSearch::rank(std::span<const double> values, std::uint8_t nan_rank,
                      std::uint8_t* out) const {
  std::array<std::int32_t, kSearchedValues> buckets;  // NOLINT(*-member-init): written next
  bool has_any_nan = false;
  for (std::size_t first = 0; first < values.size(); first += kSearchedValues) {
    const auto block = values.subspan(first, std::min(kSearchedValues, values.size() - first));
    const bool has_nan = vectorized<find_buckets>(buckets_, block, buckets.data());
    kSearches[n_steps_](block, buckets.data(), bounds_before_.data(), bounds_.data(), out + first);
    if (has_nan) vectorized<rank_nan>(block, nan_rank, out + first);
    has_any_nan = has_any_nan || has_nan;
  }
  return has_any_nan;
}

}  // namespace silvic
