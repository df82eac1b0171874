// Finding the set flags among many, without a branch for each.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "numeric/isa.hpp"

namespace silvic {

// For each byte, the positions of its set bits, as `position * Factor + Offset`.
template <std::uint32_t Factor, std::uint32_t Offset>
alignas(32) inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t mask = 0; mask < table.size(); ++mask) {
    for (std::uint32_t bit = 0, n = 0; bit < 8; ++bit) {
      if ((mask >> bit & 1) != 0) table[mask][n++] = bit * Factor + Offset;
    }
  }
  return table;
}();

// Writes `first` plus the position of each flag that is 1, and returns their number. It uses `out`
// as if all were.
inline std::size_t list_flagged(std::span<const std::uint8_t> flags, std::uint32_t first,
                                std::uint32_t* __restrict out) {
  static_assert(std::endian::native == std::endian::little);
  using Eight = VectorOf<std::uint32_t, 32>::InMemory;
  std::size_t n = 0;
  std::uint32_t at = 0;
  for (; at + 8 <= flags.size(); at += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &flags[at], sizeof(eight));
    // The top bytes of these products are the eight lowest bits, and their sum.
    const auto* places = kSetBits<1, 0>[eight * 0x0102040810204080ULL >> 56].data();
    *reinterpret_cast<Eight*>(out + n) = *reinterpret_cast<const Eight*>(places) + (first + at);
    n += eight * 0x0101010101010101ULL >> 56;
  }
  for (; at < flags.size(); ++at) {
    out[n] = first + at;
    n += flags[at];
  }
  return n;
}

}  // namespace silvic
