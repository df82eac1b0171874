// The absolute error: |score - y|.
#pragma once

#include <cmath>

#include "objective/objective.hpp"

namespace silvic {

struct AbsoluteError {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::refitted;

  explicit AbsoluteError(double /*parameter*/) {}

  static Location location() { return {0.5}; }
  static double value(double score, double y) { return std::abs(score - y); }
  static Derivatives derivatives(double score, double y) {
    return {(score > y ? 1.0 : 0.0) - (score < y ? 1.0 : 0.0)};
  }
};

}  // namespace silvic
