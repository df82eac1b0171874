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

  double largest() const { return std::bit_cast<double>(largest_bits); }
  void merge(const Spread& other);
};

struct RowDerivatives {
  double gradient = 0;
  double hessian = 0;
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

// A row's chance to be in the sample from which a tree's splits are chosen. Its values are then
// divided by that chance, so sums over the sample estimate those over all rows.
struct Chances {
  bool is_for_all = true;
  double per_gradient = 0;
  double per_hessian = 0;

  // Above 1, it counts as 1.
  double of(double gradient, double hessian) const {
    return std::abs(gradient) * per_gradient + hessian * per_hessian;
  }
};

struct Quantization {
  Precision precision;
  Scales scales;
};

// With `bits` of 0, the precision follows the number of rows and the spread of the values.
Quantization choose_quantization(const GradientSummary& summary, Chances chances, int bits,
                                 std::int64_t n_rows);

}  // namespace silvic
