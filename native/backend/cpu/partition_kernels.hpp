// The inner loop of a stable partition of rows, without a branch on the side.
//
// Eight rows' sides make a byte, which picks the shuffles that pack each side's rows together.
// Compilers find no such shuffle by themselves, so it is written for each instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "data/table.hpp"
#include "numeric/flags.hpp"
#include "numeric/isa.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace silvic::cpu {
namespace detail {

// Writes eight rows to each side: first those that belong there, then any. `left` may overlap.
#ifdef __x86_64__
[[gnu::target("avx2")]] inline void deal(const Row* rows, unsigned mask, Row* left, Row* right) {
  const __m256i eight = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(rows));
  const auto* orders = reinterpret_cast<const __m256i*>(kSetBits<1, 0>.data());
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(left),
                      _mm256_permutevar8x32_epi32(eight, orders[mask]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(right),
                      _mm256_permutevar8x32_epi32(eight, orders[mask ^ 0xFF]));
}
#elif defined(__aarch64__)
inline void deal(const Row* rows, unsigned mask, Row* left, Row* right) {
  const uint8x16x2_t eight = vld1q_u8_x2(reinterpret_cast<const std::uint8_t*>(rows));
  const auto pick = [&](unsigned wanted, Row* out) {
    const auto& bytes = kSetBits<0x04040404, 0x03020100>[wanted];
    for (const int half : {0, 4}) {
      const uint8x16_t order = vreinterpretq_u8_u32(vld1q_u32(&bytes[half]));
      vst1q_u32(out + half, vreinterpretq_u32_u8(vqtbl2q_u8(eight, order)));
    }
  };
  pick(mask, left);
  pick(mask ^ 0xFF, right);
}
#endif

template <bool Shuffles, class Value>
SILVIC_LOOP std::size_t partition_rows(std::span<Row> all, Row* spare, const Value* column,
                                       const std::uint8_t* goes_left) {
  Row* rows = all.data();
  std::size_t n_left = 0;
  std::size_t i = 0;
  if constexpr (Shuffles) {
    // Rows that lie far apart in a long column each miss the cache.
    constexpr std::size_t kLookAhead = 64;
    const std::size_t reach = all.empty() ? 0 : all.back() - all.front();
    const std::size_t n_ahead = reach > (1U << 16) && reach > 4 * all.size() ? all.size() : 0;
    for (; i + 8 <= all.size(); i += 8) {
      if (i + kLookAhead + 8 <= n_ahead) {
        for (std::size_t j = 0; j < 8; ++j)
          __builtin_prefetch(column + rows[i + kLookAhead + j], 0, 2);
      }
      unsigned mask = 0;
#pragma GCC unroll 8
      for (std::size_t j = 0; j < 8; ++j) mask = 2 * mask + goes_left[column[rows[i + 7 - j]]];
      deal(rows + i, mask, rows + n_left, spare + (i - n_left));
      n_left += std::popcount(mask);
    }
  }
  for (; i < all.size(); ++i) {
    const Row row = rows[i];
    spare[i - n_left] = rows[n_left] = row;
    n_left += goes_left[column[row]];
  }
  std::copy_n(spare, all.size() - n_left, rows + n_left);
  return n_left;
}

}  // namespace detail

// For a column of flags, which are 1 where a row goes another way than a sparse feature's zeros.
inline const std::uint8_t* sides_of_exceptions(std::uint8_t zero_goes_left) {
  static constexpr std::array<std::uint8_t, 3> kSides{0, 1, 0};
  return &kSides[zero_goes_left];
}

template <class Leaf>
void write_leaf(std::span<const Row> rows, Leaf leaf, Leaf* __restrict leaves) {
#pragma GCC unroll 4
  for (const Row row : rows) leaves[row] = leaf;
}

// Puts the rows that go left first, and returns their number. `spare` is as long as `rows`.
template <class Value>
std::size_t partition_rows(std::span<Row> rows, Row* spare, const Value* column,
                           const std::uint8_t* goes_left) {
#ifdef __x86_64__
  if (current_isa() != Isa::baseline) {
    return silvic::detail::with_avx2<detail::partition_rows<true, Value>>(rows, spare, column,
                                                                          goes_left);
  }
#elif defined(__aarch64__)
  return detail::partition_rows<true>(rows, spare, column, goes_left);
#endif
  return detail::partition_rows<false>(rows, spare, column, goes_left);
}

}  // namespace silvic::cpu
