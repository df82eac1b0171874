// The losses whose rows need nothing but their own scores and targets. A GPU computes these itself,
// from the same headers as the CPU.
#pragma once

#include <cstdint>

#include "numeric/math.hpp"

namespace silvic {

struct Formula {
  enum Kind : std::uint8_t { squared_error, poisson, tweedie, binary, multiclass };

  Kind kind = squared_error;
  double parameter = 0;
};

struct Derivatives {
  double gradient = 0;
  double hessian = 1;
};

// For deviances, which multiply it by a power of y: so y may be zero.
SILVIC_ANYWHERE inline double log_of_target(double y) {
  return portable_log(y > 1e-300 ? y : 1e-300);
}

}  // namespace silvic
