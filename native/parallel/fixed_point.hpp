// Sums of real numbers that don't depend on the order of their terms.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "numeric/math.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// The finest power-of-two grid on which `count` terms, none above `largest` in magnitude, add up
// within 64 bits.
class FixedPoint {
 public:
  FixedPoint(double largest, std::int64_t count);

  SILVIC_ANYWHERE std::int64_t encode(double value) const {
    return nearest_integer(value * scale_);
  }
  double decode(std::int64_t sum) const { return static_cast<double>(sum) / scale_; }

 private:
  double scale_;
};

// Two grids: the finer one takes what the coarser leaves over.
class TwoGrids {
 public:
  using Limbs = std::array<std::int64_t, 2>;

  TwoGrids(double largest, std::int64_t count)
      : coarse_(largest, count), step_(coarse_.decode(1)), fine_(step_, count) {}

  SILVIC_LOOP Limbs encode(double value) const {
    const std::int64_t steps = coarse_.encode(value);
    return {steps, fine_.encode(value - as_double(steps) * step_)};
  }
  double decode(Limbs sums) const { return coarse_.decode(sums[0]) + fine_.decode(sums[1]); }

 private:
  FixedPoint coarse_;
  double step_;
  FixedPoint fine_;
};

// The sum over all shards, to at least 60 bits of the largest term. Infinite or NaN if a term is.
double reproducible_sum(std::span<const double> values, const Context& context);

// Returns some terms from `first` on, for which it may use the room.
using Terms = std::function<std::span<const double>(std::size_t first, std::span<double> room)>;
// The same for `n` terms that are not stored. `largest` is 0, or as the last call left it. If the
// largest term has another exponent than it had then, the terms are asked for twice.
double reproducible_sum(std::size_t n, const Terms& terms, double& largest, const Context& context);

}  // namespace silvic
