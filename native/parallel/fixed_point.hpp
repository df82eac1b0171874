// Sums of real numbers that don't depend on the order of their terms.
#pragma once

#include <cstdint>
#include <span>

#include "numeric/math.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// The finest power-of-two grid on which `count` terms, none above `largest` in magnitude, add up
// within 64 bits.
class FixedPoint {
 public:
  FixedPoint(double largest, std::int64_t count);

  std::int64_t encode(double value) const { return nearest_integer(value * scale_); }
  double decode(std::int64_t sum) const { return static_cast<double>(sum) / scale_; }

 private:
  double scale_;
};

// The sum over all shards, to at least 60 bits of the largest term. Infinite or NaN if a term is.
double reproducible_sum(std::span<const double> values, const Context& context);

}  // namespace silvic
