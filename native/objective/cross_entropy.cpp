// Log loss for shares from 0 to 1. The score is the log-odds.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct CrossEntropy {
  static constexpr Curve kCurve = Curve::sigmoid;
  static constexpr Hessian kHessian = Hessian::varying;

  explicit CrossEntropy(double /*parameter*/) {}

  static double value(double score, double y) {
    return y * softplus(-score) + (1 - y) * softplus(score);
  }
  // Each side has its own sigmoid, which avoids the cancellation in 1 - p.
  static Derivatives derivatives(double score, double y) {
    const double high = sigmoid(score);
    const double low = sigmoid(-score);
    return {(1 - y) * high - y * low, high * low};
  }
};

}  // namespace

std::unique_ptr<Objective> make_cross_entropy(const Targets& targets) {
  return std::make_unique<Regression<CrossEntropy>>(targets);
}

}  // namespace silvic
