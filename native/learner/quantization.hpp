// How one tree's gradients and Hessians become integers, and which rows' do.
//
// Rounding is stochastic, so it is unbiased at any precision (Shi et al., "Quantized training of
// gradient boosting decision trees", 2022).
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "backend/sums.hpp"
#include "learner/leaf_rule.hpp"

namespace silvic {

// How large some values are, in terms that add up over rows in any order.
struct Spread {
  std::int64_t largest_bits = 0;  // see magnitude_bits
  std::int64_t log_sum = 0;       // of the nonzero magnitudes, in multiples of the unit
  std::int64_t n_nonzero = 0;

  // A double's leading bits are a piecewise linear log2; this keeps eight bits of its fraction.
  static constexpr int kLogShift = 44;

  SILVIC_LOOP static Spread of(double value, double per_unit) {
    const auto scaled = static_cast<std::uint64_t>(magnitude_bits(value * per_unit));
    return {magnitude_bits(value), static_cast<std::int64_t>(scaled >> kLogShift),
            magnitude_bits(value) > 0 ? 1 : 0};
  }

  double largest() const { return std::bit_cast<double>(largest_bits); }
  SILVIC_ANYWHERE void merge(const Spread& other) {
    largest_bits = other.largest_bits > largest_bits ? other.largest_bits : largest_bits;
    log_sum += other.log_sum;
    n_nonzero += other.n_nonzero;
  }
};

struct GradientSummary {
  bool unit_hessian = false;
  // The spreads' rough logarithms are taken in multiples of this, so that scaling the weights
  // leaves the precision as it was.
  double unit = 1;
  // For a tree that samples, these hold only the largest values.
  Spread gradients;
  Spread hessians;
};

// Throws if a value is too large, or isn't a number. With `unit_hessian`, `hessians` is ignored.
GradientSummary summarize(Spread gradients, Spread hessians, bool unit_hessian, double unit);

// A row's chance to be in the sample from which a tree's splits are chosen. Its values are then
// divided by that chance, so sums over the sample estimate those over all rows.
struct Chances {
  bool is_for_all = true;
  double per_gradient = 0;
  double per_hessian = 0;

  // Above 1, it counts as 1.
  SILVIC_LOOP double of(double gradient, double hessian) const {
    return std::abs(gradient) * per_gradient + hessian * per_hessian;
  }

  SILVIC_LOOP bool draws(double gradient, double hessian, std::uint32_t random) const {
    const Chances in_steps{false, per_gradient * 0x1p30, per_hessian * 0x1p30};
    const double chance = in_steps.of(gradient, hessian);
    const auto steps = static_cast<std::int32_t>(chance < 0x1p30 ? chance : 0x1p30);
    return static_cast<std::int32_t>(random >> 2) < steps;
  }

  // What a drawn row's values are multiplied by.
  SILVIC_LOOP double weight(double gradient, double hessian) const {
    const double chance = of(gradient, hessian);
    return 1 / (chance < 1 ? chance : 1);
  }
};

struct Quantization {
  Precision precision;
  Scales scales;
};

// Adding noise that is uniform in (-1/2, 1/2) before rounding makes the mean exact. The noise
// stays 2^-17 short of a half, so a value scaled to an integer, give or take its own rounding
// error, stays that integer: in particular the largest never leaves the range.
SILVIC_LOOP std::int64_t round_at_random(double value, std::uint32_t random16) {
  const auto noise = static_cast<double>(static_cast<std::int32_t>(2 * random16) - 0xFFFF);
  return nearest_integer(value + noise * 0x1p-17);
}

SILVIC_LOOP IntegerGradient round_row(double gradient, double hessian, Scales scales,
                                      std::uint32_t random) {
  return {static_cast<std::int32_t>(round_at_random(gradient * scales.gradient, random >> 16)),
          static_cast<std::uint32_t>(round_at_random(hessian * scales.hessian, random & 0xFFFF))};
}

// With `bits` of 0, the precision follows the number of rows and the spread of the values.
Quantization choose_quantization(const GradientSummary& summary, Chances chances, int bits,
                                 std::int64_t n_rows);

}  // namespace silvic
