// The inner loops of the passes over a block of rows' gradients and Hessians.
#pragma once

#include <algorithm>
#include <span>

#include "learner/engine.hpp"
#include "numeric/blocks.hpp"
#include "numeric/isa.hpp"

namespace silvic {

SILVIC_LOOP Spread spread_of(std::span<const double> values, double per_unit) {
  std::int64_t largest = 0;
  std::int64_t log_sum = 0;
  std::int64_t n_nonzero = 0;
  for (const double value : values) {
    const Spread own = Spread::of(value, per_unit);
    largest = std::max(largest, own.largest_bits);
    log_sum += own.log_sum;
    n_nonzero += own.n_nonzero;
  }
  return {largest, log_sum, n_nonzero};
}

template <bool UnitHessian>
SILVIC_LOOP void round_rows(std::span<const Row> ids, const double* __restrict gradients,
                            const double* __restrict hessians, Scales scales, Draws draws,
                            IntegerGradient* __restrict out) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const IntegerGradient own =
        round_row(gradients[i], UnitHessian ? 1 : hessians[i], scales, draws.of_row(ids[i]));
    out[i].gradient = own.gradient;
    out[i].hessian = UnitHessian ? 1 : own.hessian;
  }
}

// Null `hessians` are all 1, here and below.
SILVIC_LOOP void draw_rows(std::span<const Row> ids, const double* __restrict gradients,
                           const double* __restrict hessians, Chances chances, Draws draws,
                           std::uint8_t* __restrict is_drawn) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const double hessian = hessians == nullptr ? 1 : hessians[i];
    is_drawn[i] = chances.draws(gradients[i], hessian, draws.of_row(ids[i])) ? 1 : 0;
  }
}

SILVIC_LOOP void divide_by_chances(std::size_t n, Chances chances, double* __restrict gradients,
                                   double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const double weight = chances.weight(gradients[i], hessians[i]);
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
// Many leaves get half as many, to stay in the cache.
inline constexpr std::size_t kMostCopies = 8;
inline constexpr std::size_t kFewLeaves = 80;

template <class Leaf>
SILVIC_LOOP void add_to_totals(std::span<const Leaf> leaves, std::size_t n_copies,
                               const std::int64_t* __restrict pairs,
                               std::int64_t* __restrict totals) {
  using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::int64_t;
  using Total [[gnu::vector_size(32), gnu::may_alias]] = std::int64_t;
  const auto add = [&](std::size_t i, std::size_t copy) {
    const Pair pair = reinterpret_cast<const Pair*>(pairs)[i];
    reinterpret_cast<Total*>(totals)[leaves[i] * n_copies + (copy & (n_copies - 1))] +=
        __builtin_shufflevector(pair, Pair{1, 0}, 0, 1, 2, 3);
  };
  std::size_t i = 0;
  for (; i + kMostCopies <= leaves.size(); i += kMostCopies) {
    for (std::size_t copy = 0; copy < kMostCopies; ++copy) add(i + copy, copy);
  }
  for (; i < leaves.size(); ++i) add(i, 0);
}

}  // namespace silvic
