// Half the squared error: (score - y)^2 / 2.
#pragma once

#include "objective/objective.hpp"

namespace silvic {

struct SquaredError {
  static constexpr Formula::Kind kFormula = Formula::squared_error;
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::unit;

  SILVIC_ANYWHERE explicit SquaredError(double /*parameter*/) {}

  SILVIC_ANYWHERE static double value(double score, double y) {
    return (score - y) * (score - y) / 2;
  }
  SILVIC_ANYWHERE static Derivatives derivatives(double score, double y) { return {score - y}; }
};

}  // namespace silvic
