// LightGBM's "fair" loss, which turns smoothly from half the squared error into c times the
// absolute error.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Fair {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::varying;

  explicit Fair(double parameter) : c(parameter) { require(c > 0, "fair_c must be positive"); }

  double value(double score, double y) const {
    const double error = std::abs(score - y) / c;
    return c * c * (error - portable_log(1 + error));
  }
  Derivatives derivatives(double score, double y) const {
    const double damping = c / (std::abs(score - y) + c);
    return {(score - y) * damping, damping * damping};
  }

  double c;
};

}  // namespace

std::unique_ptr<Objective> make_fair(const Targets& targets) {
  return std::make_unique<Regression<Fair>>(targets);
}

}  // namespace silvic
