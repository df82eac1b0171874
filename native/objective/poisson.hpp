// Half the Poisson deviance. The score is the log of the mean.
#pragma once

#include "objective/objective.hpp"

namespace silvic {

struct Poisson {
  static constexpr Formula::Kind kFormula = Formula::poisson;
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  // As in LightGBM, the Hessian is taken this much further up. That about halves each step, since
  // a whole Newton step overshoots where y is far above its prediction.
  static constexpr double kCaution = 0.7;

  SILVIC_ANYWHERE explicit Poisson(double /*parameter*/) {}

  static double power() { return 1; }
  SILVIC_ANYWHERE static double value(double score, double y) {
    return y * (log_of_target(y) - score - 1) + portable_exp(score);
  }
  SILVIC_ANYWHERE static Derivatives derivatives(double score, double y) {
    const double mean = portable_exp(score);
    return {mean - y, mean * portable_exp(kCaution)};
  }
};

}  // namespace silvic
