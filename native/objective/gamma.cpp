// Half the gamma deviance. The score is the log of the mean.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Gamma {
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  explicit Gamma(double /*parameter*/) {}

  static double power() { return 2; }
  static double value(double score, double y) {
    return score - log_of_target(y) + y * portable_exp(-score) - 1;
  }
  static Derivatives derivatives(double score, double y) {
    const double ratio = y * portable_exp(-score);
    return {1 - ratio, ratio};
  }
};

}  // namespace

std::unique_ptr<Objective> make_gamma(const Targets& targets) {
  return std::make_unique<Regression<Gamma>>(targets);
}

}  // namespace silvic
