#include "objective/gamma.hpp"

#include "objective/regression.hpp"

namespace silvic {
namespace {

class GammaRegression final : public Regression<Gamma> {
 public:
  using Regression::Regression;

  // It comes from logarithms, so that a few stray targets hardly change it.
  double noise(const Pilot& pilot) const override {
    constexpr double kSteps = 0x1p10;  // in integers, the order of the rows doesn't matter
    std::int64_t n = 0;
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (const RowDerivatives row : pilot()) {
      const double over_prediction = row.hessian / (row.gradient + row.hessian);
      if (!(over_prediction > 1e-15 && over_prediction < 1e15)) continue;
      const std::int64_t steps = nearest_integer(kSteps * portable_log(over_prediction));
      ++n;
      sum += steps;
      squares += steps * steps;
    }
    if (n == 0) return 0;
    const double mean = as_double(sum) / as_double(n);
    return 2 * tail_weight((as_double(squares) / as_double(n) - mean * mean) / (kSteps * kSteps));
  }
};

}  // namespace

std::unique_ptr<Objective> make_gamma(const Targets& targets) {
  return std::make_unique<GammaRegression>(targets);
}

}  // namespace silvic
