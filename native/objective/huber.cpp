// Huber's loss: half the squared error up to delta, and linear beyond.
//
// Nodes are refitted. A step along the gradient would be at most delta long, and a model of large
// targets would never arrive.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Huber {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::refitted;

  explicit Huber(double parameter) : delta(parameter) {
    require(delta > 0, "delta must be positive");
  }

  Location location() const { return {0.5, delta}; }
  double value(double score, double y) const {
    const double slope = clamp(score - y, -delta, delta);
    return slope * (score - y - slope / 2);
  }
  Derivatives derivatives(double score, double y) const {
    return {clamp(score - y, -delta, delta)};
  }

  double delta;
};

struct PlainHuber : Huber {
  static constexpr Hessian kHessian = Hessian::unit;
  using Huber::Huber;
};

}  // namespace

std::unique_ptr<Objective> make_plain_huber(const Targets& targets) {
  return std::make_unique<Regression<PlainHuber>>(targets);
}

std::unique_ptr<Objective> make_huber(const Targets& targets) {
  return std::make_unique<Regression<Huber>>(targets);
}

}  // namespace silvic
