// Finding the set flags among many, without a branch for each.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace silvic {

// Writes `first` plus the position of each flag that is 1, and returns their number.
inline std::size_t list_flagged(std::span<const std::uint8_t> flags, std::uint32_t first,
                                std::uint32_t* __restrict out) {
  static_assert(std::endian::native == std::endian::little);
  std::size_t n = 0;
  std::uint32_t at = 0;
  for (; at + 64 <= flags.size(); at += 64) {
    std::uint64_t mask = 0;
    for (std::uint32_t j = 0; j < 64; j += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &flags[at + j], sizeof(eight));
      // The product's top byte collects the eight lowest bits.
      mask |= (eight * 0x0102040810204080ULL) >> 56 << j;
    }
    for (; mask != 0; mask &= mask - 1) out[n++] = first + at + std::countr_zero(mask);
  }
  for (; at < flags.size(); ++at) {
    if (flags[at] != 0) out[n++] = first + at;
  }
  return n;
}

}  // namespace silvic
