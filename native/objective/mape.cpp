// The absolute error as a share of the target. As in LightGBM, it never divides by less than 1.
//
// The search for splits uses the sample weights as they are. If those were divided by the targets
// too, leaves of large targets would count for almost nothing and be fitted loosely. One small
// target in such a leaf would then cost more than the change gains.
#include "objective/absolute_error.hpp"
#include "objective/regression.hpp"

namespace silvic {
namespace {

double size_of(double y) { return std::max(std::abs(y), 1.0); }

struct PercentageError {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::refitted;

  explicit PercentageError(double /*parameter*/) {}

  static Location location() { return AbsoluteError::location(); }
  static double value(double score, double y) { return std::abs(score - y) / size_of(y); }
  static Derivatives derivatives(double score, double y) {
    return {AbsoluteError::derivatives(score, y).gradient / size_of(y)};
  }
};

class Mape final : public Regression<PercentageError> {
 public:
  explicit Mape(const Targets& targets) : Regression(targets), divided_(targets.n_rows()) {
    for (std::size_t row = 0; row < divided_.size(); ++row)
      divided_[row] = targets.weight(row) / size_of(targets.y[row]);
  }

  std::span<const double> refit_weights() const override { return divided_; }

 private:
  std::vector<double> divided_;
};

}  // namespace

std::unique_ptr<Objective> make_mape(const Targets& targets) {
  require(targets.n_columns == 1, "objective=\"mape\" takes one target");
  return std::make_unique<Mape>(targets);
}

}  // namespace silvic
