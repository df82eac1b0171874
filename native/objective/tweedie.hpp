// Half the Tweedie deviance of a power p from 1 up to 2. The score is the log of the mean.
#pragma once

#include "objective/objective.hpp"

namespace silvic {

struct Tweedie {
  static constexpr Formula::Kind kFormula = Formula::tweedie;
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  SILVIC_ANYWHERE explicit Tweedie(double parameter) : p(parameter) {}

  double power() const { return p; }
  SILVIC_ANYWHERE double value(double score, double y) const {
    const double log_y = log_of_target(y);
    const double own = portable_exp((1 - p) * log_y);
    const double first = p == 1 ? log_y - score : (own - portable_exp((1 - p) * score)) / (1 - p);
    return y * first + (portable_exp((2 - p) * score) - y * own) / (2 - p);
  }
  SILVIC_ANYWHERE Derivatives derivatives(double score, double y) const {
    const double seen = y * portable_exp((1 - p) * score);
    const double expected = portable_exp((2 - p) * score);
    return {expected - seen, (2 - p) * expected + (p - 1) * seen};
  }

  double p;
};

}  // namespace silvic
