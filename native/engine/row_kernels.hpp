// The inner loops of the passes over a block of rows' gradients and Hessians.
#pragma once

#include <algorithm>
#include <span>

#include "learner/engine.hpp"
#include "numeric/isa.hpp"

namespace silvic {

SILVIC_LOOP Spread spread_of(std::span<const double> values, double per_unit) {
  std::int64_t largest = 0;
  std::int64_t log_sum = 0;
  std::int64_t n_nonzero = 0;
  for (const double value : values) {
    const std::int64_t bits = magnitude_bits(value);
    largest = std::max(largest, bits);
    log_sum += static_cast<std::int64_t>(
        static_cast<std::uint64_t>(magnitude_bits(value * per_unit)) >> Spread::kLogShift);
    n_nonzero += bits > 0 ? 1 : 0;
  }
  return {largest, log_sum, n_nonzero};
}

SILVIC_LOOP Spread largest_of(std::span<const double> values) {
  std::int64_t largest = 0;
  for (const double value : values) largest = std::max(largest, magnitude_bits(value));
  return {largest};
}

SILVIC_LOOP void multiply(std::span<double> values, const double* __restrict weights) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= weights[i];
}

// Adding noise that is uniform in (-1/2, 1/2) before rounding makes the mean exact. The noise
// stays 2^-17 short of a half, so a value scaled to an integer, give or take its own rounding
// error, stays that integer: in particular the largest never leaves the range.
SILVIC_LOOP std::int64_t round_at_random(double value, std::uint32_t random16) {
  const auto noise = static_cast<double>(static_cast<std::int32_t>(2 * random16) - 0xFFFF);
  return nearest_integer(value + noise * 0x1p-17);
}

template <bool UnitHessian>
SILVIC_LOOP void round_rows(std::span<const Row> ids, const double* __restrict gradients,
                            const double* __restrict hessians, Scales scales, Draws draws,
                            IntegerGradient* __restrict out) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::uint32_t random = draws.of_row(ids[i]);
    out[i].gradient =
        static_cast<std::int32_t>(round_at_random(gradients[i] * scales.gradient, random >> 16));
    out[i].hessian = UnitHessian ? 1
                                 : static_cast<std::uint32_t>(round_at_random(
                                       hessians[i] * scales.hessian, random & 0xFFFF));
  }
}

// Null `hessians` are all 1, here and below.
SILVIC_LOOP void draw_rows(std::span<const Row> ids, const double* __restrict gradients,
                           const double* __restrict hessians, Chances chances, Draws draws,
                           std::uint8_t* __restrict is_drawn) {
  const Chances in_steps{false, chances.per_gradient * 0x1p30, chances.per_hessian * 0x1p30};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const double chance = in_steps.of(gradients[i], hessians == nullptr ? 1 : hessians[i]);
    const auto steps = static_cast<std::int32_t>(chance < 0x1p30 ? chance : 0x1p30);
    is_drawn[i] = static_cast<std::int32_t>(draws.of_row(ids[i]) >> 2) < steps ? 1 : 0;
  }
}

SILVIC_LOOP void divide_by_chances(std::size_t n, Chances chances, double* __restrict gradients,
                                   double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const double chance = chances.of(gradients[i], hessians[i]);
    const double weight = 1 / (chance < 1 ? chance : 1);
    gradients[i] *= weight;
    hessians[i] *= weight;
  }
}

// Interleaves the rows' fixed-point gradients and Hessians.
SILVIC_LOOP void encode_pairs(std::size_t n, const double* __restrict gradients,
                              const double* __restrict hessians, FixedPoint gradient_grid,
                              FixedPoint hessian_grid, std::int64_t* __restrict pairs) {
  for (std::size_t i = 0; i < n; ++i) {
    pairs[2 * i] = gradient_grid.encode(gradients[i]);
    pairs[2 * i + 1] = hessian_grid.encode(hessians == nullptr ? 1 : hessians[i]);
  }
}

// A leaf's total is its gradient, Hessian, count and a spare word, for one addition to update.
inline constexpr std::size_t kTotalWords = 4;
// Neighbouring rows are often in one leaf, so they take turns among several copies of the totals.
inline constexpr std::size_t kLeafCopies = 4;

template <class Leaf>
SILVIC_LOOP void add_to_totals(std::span<const Leaf> leaves, const std::int64_t* __restrict pairs,
                               std::int64_t* __restrict totals) {
  using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::int64_t;
  using Total [[gnu::vector_size(32), gnu::may_alias]] = std::int64_t;
  const auto add = [&](std::size_t i, std::size_t copy) {
    const Pair pair = reinterpret_cast<const Pair*>(pairs)[i];
    reinterpret_cast<Total*>(totals)[leaves[i] * kLeafCopies + copy] +=
        __builtin_shufflevector(pair, Pair{1, 0}, 0, 1, 2, 3);
  };
  std::size_t i = 0;
  for (; i + kLeafCopies <= leaves.size(); i += kLeafCopies) {
    for (std::size_t copy = 0; copy < kLeafCopies; ++copy) add(i + copy, copy);
  }
  for (; i < leaves.size(); ++i) add(i, 0);
}

}  // namespace silvic
