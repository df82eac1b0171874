// Half the gamma deviance. The score is the log of the mean.
#pragma once

#include "objective/objective.hpp"

namespace silvic {

struct Gamma {
  static constexpr Formula::Kind kFormula = Formula::gamma;
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  SILVIC_ANYWHERE explicit Gamma(double /*parameter*/) {}

  static double power() { return 2; }
  SILVIC_ANYWHERE static double value(double score, double y) {
    return score - log_of_target(y) + y * portable_exp(-score) - 1;
  }
  SILVIC_ANYWHERE static Derivatives derivatives(double score, double y) {
    const double ratio = y * portable_exp(-score);
    return {1 - ratio, ratio};
  }
};

}  // namespace silvic
