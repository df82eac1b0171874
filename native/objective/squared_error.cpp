// Half the squared error: (score - y)^2 / 2.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct SquaredError {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::unit;

  explicit SquaredError(double /*parameter*/) {}

  static double value(double score, double y) { return (score - y) * (score - y) / 2; }
  static Derivatives derivatives(double score, double y) { return {score - y}; }
};

}  // namespace

std::unique_ptr<Objective> make_squared_error(const Targets& targets) {
  return std::make_unique<Regression<SquaredError>>(targets);
}

}  // namespace silvic
