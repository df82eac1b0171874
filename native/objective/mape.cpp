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

// The scale on which the loss measures a small error: logarithmic, but linear from -1 to 1.
double on_log_scale(double y) {
  return clamp(y, -1, 1) + std::copysign(portable_log(size_of(y)), y);
}

struct PercentageError {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::refitted;

  explicit PercentageError(double parameter) : limits_steps(parameter != 0) {}

  Location location() const { return median; }
  static double value(double score, double y) { return std::abs(score - y) / size_of(y); }
  Derivatives derivatives(double score, double y) const {
    if (log_factor > 0) return {log_factor * (on_log_scale(score) - on_log_scale(y))};
    return {AbsoluteError::derivatives(score, y).gradient / size_of(y)};
  }

  bool limits_steps;
  Location median;
  // If positive, the gradient is this times the error on the logarithmic scale.
  double log_factor = 0;
};

class PlainMape : public Regression<PercentageError> {
 public:
  explicit PlainMape(const Targets& targets) : Regression(targets), divided_(targets.n_rows()) {
    require(targets.n_columns == 1, "objective=\"mape\" takes one target");
    for (std::size_t row = 0; row < divided_.size(); ++row)
      divided_[row] = targets.weight(row) / size_of(targets.y[row]);
  }

  std::span<const double> refit_weights() const final { return divided_; }

 private:
  std::vector<double> divided_;
};

// If the targets span orders of magnitude, the gradients of a few tiny ones drown all others. So
// every second tree chooses its splits from the errors on the logarithmic scale, where every row
// counts. The leaves are weighted medians in any case.
//
// Then one leaf could also raise a score a thousandfold, and a new row with a tiny target would
// cost that much there. So with a parameter of 1, a target counts as no further from its score than
// a few times the score's size. And a leaf whose median hangs on its few tiniest targets raises no
// score, since new rows there are likely to be tinier still.
class Mape final : public PlainMape {
 public:
  using PlainMape::PlainMape;

  const double* refit_targets(std::size_t /*output*/) const override { return near_.data(); }

  void prepare(const Scores& scores, Iteration iteration, const Context& context) override {
    if (!spread_) spread_ = measure_targets(context);
    const TargetSpread spread = *spread_;
    const double* score = scores.of(0);
    const auto y = targets().y;
    const auto of_rows = [&](const auto& of_row) {
      std::vector<double> values(n_rows());
      context.threads.for_work(4 * n_rows())
          .run_blocks(n_rows(), 1024, [&](auto begin, auto end, auto) {
            for (std::size_t row = begin; row < end; ++row) values[row] = of_row(row);
          });
      return values;
    };
    // A score that has overshot zero is wrong by about its own size, and no more.
    const auto log_error = [&](auto i) {
      return on_log_scale(std::copysign(score[i], y[i])) - on_log_scale(y[i]);
    };
    const double variance = variance_of(of_rows(log_error), context);
    const bool is_limited = loss_of(0).limits_steps && variance > kWideLogVariance;
    const double reach = is_limited ? 6 : kInfinity;
    loss_of(0).median = {.risky_sign = spread.sign,
                         .least_support = is_limited ? clamp(2.5 * variance, 4, 16) : 0};
    near_ = of_rows([&](auto i) {
      const double most = reach * size_of(score[i]);
      return clamp(y[i], score[i] - most, score[i] + most);
    });
    // Once the fit explains much of the targets' spread, their extremes are signal.
    const bool is_noisy = variance > std::max(kWideLogVariance, 0.6 * spread.log_variance);
    noise_ = is_noisy ? spread.mean_square : 0;
    // Both kinds of gradient get the same spread, so that the same limits suit them.
    const bool is_log_turn = iteration && *iteration % 2 == 1 && variance > 1e-20;
    loss_of(0).log_factor = is_log_turn ? std::sqrt(spread.mean_square / variance) : 0;
  }

  double noise(std::size_t /*output*/) const override { return noise_; }

 private:
  struct TargetSpread {
    double mean_square;  // of the plain gradients
    double log_variance;
    int sign;  // of most targets
  };

  TargetSpread measure_targets(const Context& context) const {
    const auto y = targets().y;
    const double mean_square =
        mean_of_rows(context, [&](auto row) { return 1 / size_of(y[row]) / size_of(y[row]); });
    std::vector<double> scaled(n_rows());
    std::ranges::transform(y, scaled.begin(), on_log_scale);
    const double log_variance = variance_of(scaled, context);
    const double mean = mean_of_rows(context, [&](auto row) { return scaled[row]; });
    return {mean_square, log_variance, mean < 0 ? -1 : 1};
  }

  std::vector<double> near_;
  std::optional<TargetSpread> spread_;
  double noise_ = 0;
};

}  // namespace

std::unique_ptr<Objective> make_plain_mape(const Targets& targets) {
  return std::make_unique<PlainMape>(targets);
}

std::unique_ptr<Objective> make_mape(const Targets& targets) {
  return std::make_unique<Mape>(targets);
}

}  // namespace silvic
