// Half the Tweedie deviance of a power p from 1 up to 2. The score is the log of the mean.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Tweedie {
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  explicit Tweedie(double parameter) : p(parameter) {
    require(p >= 1 && p < 2, "the power must be at least 1 and below 2");
  }

  double power() const { return p; }
  double value(double score, double y) const {
    const double log_y = log_of_target(y);
    const double own = portable_exp((1 - p) * log_y);
    const double first = p == 1 ? log_y - score : (own - portable_exp((1 - p) * score)) / (1 - p);
    return y * first + (portable_exp((2 - p) * score) - y * own) / (2 - p);
  }
  Derivatives derivatives(double score, double y) const {
    const double seen = y * portable_exp((1 - p) * score);
    const double expected = portable_exp((2 - p) * score);
    return {expected - seen, (2 - p) * expected + (p - 1) * seen};
  }

  double p;
};

}  // namespace

std::unique_ptr<Objective> make_tweedie(const Targets& targets) {
  return std::make_unique<Regression<Tweedie>>(targets);
}

}  // namespace silvic
