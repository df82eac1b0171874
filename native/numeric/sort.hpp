// Sorting by a floating-point key, several times faster than std::sort on large arrays.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace silvic {

// Ascending by `key_of(item)`, a double that is never NaN. A radix sort on the leading 33 bits
// does nearly all the work; comparisons finish the runs that agree on those.
template <class T, class KeyOf>
void sort_by_key(std::span<T> items, KeyOf key_of) {
  const auto less = [&](const T& a, const T& b) { return key_of(a) < key_of(b); };
  if (items.size() < 512) {
    std::sort(items.begin(), items.end(), less);
    return;
  }
  constexpr int kDigitBits = 11;
  constexpr int kDigits = 3;
  constexpr std::uint64_t kMask = (1U << kDigitBits) - 1;
  const auto prefix = [&](const T& item) {
    const auto bits = std::bit_cast<std::int64_t>(key_of(item));
    const auto flip = static_cast<std::uint64_t>(bits >> 63) | (std::uint64_t{1} << 63);
    return (static_cast<std::uint64_t>(bits) ^ flip) >> (64 - kDigits * kDigitBits);
  };

  std::array<std::array<std::uint32_t, kMask + 1>, kDigits> places{};
  for (const T& item : items) {
    const std::uint64_t key = prefix(item);
    for (int d = 0; d < kDigits; ++d) ++places[d][(key >> (d * kDigitBits)) & kMask];
  }
  std::vector<T> spare(items.size());
  std::span<T> from = items;
  std::span<T> to = spare;
  for (int d = 0; d < kDigits; ++d) {
    auto& place = places[d];
    if (*std::max_element(place.begin(), place.end()) == items.size()) continue;
    std::uint32_t start = 0;
    for (auto& slot : place) start += std::exchange(slot, start);
    for (const T& item : from) to[place[(prefix(item) >> (d * kDigitBits)) & kMask]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::copy(from.begin(), from.end(), items.begin());

  auto at = std::is_sorted_until(items.begin(), items.end(), less);
  while (at != items.end()) {
    const std::uint64_t key = prefix(*at);
    auto first = at;
    while (first != items.begin() && prefix(first[-1]) == key) --first;
    while (at != items.end() && prefix(*at) == key) ++at;
    std::sort(first, at, less);
    at = std::is_sorted_until(at, items.end(), less);
  }
}

}  // namespace silvic
