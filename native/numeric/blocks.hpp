// Small loops over a block of numbers, for `vectorized`.
#pragma once

#include <algorithm>
#include <span>

#include "numeric/math.hpp"

namespace silvic {

// See magnitude_bits.
SILVIC_LOOP std::int64_t largest_bits(std::span<const double> values) {
  std::int64_t largest = 0;
  for (const double value : values) largest = std::max(largest, magnitude_bits(value));
  return largest;
}

SILVIC_LOOP void multiply(std::span<double> values, const double* __restrict factors) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
}

// A loop of its own for this is several times quicker than one that goes on to use the results,
// whose long chain of steps leaves the processor idle.
SILVIC_LOOP void exponentiate(std::span<double> values) {
  for (double& value : values) value = portable_exp(value);
}

}  // namespace silvic
