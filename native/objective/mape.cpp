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

  explicit PercentageError(double /*parameter*/) {}

  static Location location() { return AbsoluteError::location(); }
  static double value(double score, double y) { return std::abs(score - y) / size_of(y); }
  Derivatives derivatives(double score, double y) const {
    if (log_factor > 0) return {log_factor * (on_log_scale(score) - on_log_scale(y))};
    return {AbsoluteError::derivatives(score, y).gradient / size_of(y)};
  }

  // If positive, the gradient is this times the error on the logarithmic scale.
  double log_factor = 0;
};

// If the targets span orders of magnitude, the gradients of a few tiny ones drown all others. So
// every second tree chooses its splits from the errors on the logarithmic scale, where every row
// counts. The leaves are weighted medians in any case. But if new rows are likely to bring far
// tinier targets still, raising the other rows' scores costs more than it gains, so no tree does
// that.
class Mape final : public Regression<PercentageError> {
 public:
  explicit Mape(const Targets& targets) : Regression(targets), divided_(targets.n_rows()) {
    for (std::size_t row = 0; row < divided_.size(); ++row)
      divided_[row] = targets.weight(row) / size_of(targets.y[row]);
  }

  std::span<const double> refit_weights() const override { return divided_; }

  void prepare(const Scores& scores, Iteration iteration, const Context& context) override {
    if (!spread_) spread_ = measure_targets(context);
    const double variance = variance_of(context, [&](std::size_t row) {
      const double y = targets().y[row];
      // A score that has overshot zero is wrong by about its own size, and no more.
      return on_log_scale(std::copysign(scores.of(0)[row], y)) - on_log_scale(y);
    });
    // Once the fit explains much of the targets' spread, their extremes are signal.
    const bool is_noisy = variance > 0.6 * spread_->log_variance;
    noise_ = is_noisy ? spread_->mean_square * std::min(tail_weight(variance), 1.0) : 0;
    // Both kinds of gradient get the same spread, so that the same limits suit them.
    const bool is_log_turn =
        iteration && *iteration % 2 == 1 && spread_->has_light_tail && variance > 1e-20;
    loss_of(0).log_factor = is_log_turn ? std::sqrt(spread_->mean_square / variance) : 0;
  }

  double noise(const Pilot& /*pilot*/) const override { return noise_; }

 private:
  struct TargetSpread {
    double mean_square;  // of the plain gradients
    double log_variance;
    bool has_light_tail;
  };

  template <class OfRow>
  double variance_of(const Context& context, const OfRow& of_row) const {
    std::vector<double> values(n_rows());
    context.threads.for_work(4 * n_rows())
        .run_blocks(n_rows(), 1024, [&](auto begin, auto end, auto) {
          for (std::size_t row = begin; row < end; ++row) values[row] = of_row(row);
        });
    const double mean = mean_of_rows(context, [&](auto row) { return values[row]; });
    return mean_of_rows(context,
                        [&](auto row) { return (values[row] - mean) * (values[row] - mean); });
  }

  TargetSpread measure_targets(const Context& context) const {
    const auto y = targets().y;
    const double mean_square =
        mean_of_rows(context, [&](auto row) { return 1 / size_of(y[row]) / size_of(y[row]); });
    const double log_variance =
        variance_of(context, [&](auto row) { return on_log_scale(y[row]); });
    // Hill's estimate of the tail of 1 / y, from the smallest targets. Above 1, it has no mean.
    std::vector<Residual> logs(n_rows());
    for (std::size_t row = 0; row < n_rows(); ++row) logs[row] = {portable_log(size_of(y[row])), 1};
    const std::span<const Residual> all = logs;
    const double share = clamp(100 / as_double(context.shards.total(std::ssize(logs))), 0.02, 0.25);
    const double edge = locate({&all, 1}, {share}, context).front();
    const auto beyond_edge = [&](auto row) { return std::max(edge - logs[row].value, 0.0); };
    return {mean_square, log_variance, mean_of_rows(context, beyond_edge) < 1.2 * share};
  }

  std::vector<double> divided_;
  std::optional<TargetSpread> spread_;
  double noise_ = 0;
};

}  // namespace

std::unique_ptr<Objective> make_mape(const Targets& targets) {
  require(targets.n_columns == 1, "objective=\"mape\" takes one target");
  return std::make_unique<Mape>(targets);
}

}  // namespace silvic
