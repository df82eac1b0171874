// Half the gamma deviance. The score is the log of the mean.
//
// A row's gradient is 1 - r, where r is its target over its prediction. If those ratios are wide,
// the mean of a leaf's ratios is mostly decided by one row, and is usually far too low. With a
// parameter of 1, trees then fit a power of r below 1, whose mean is stable. All rows together set
// the factor that makes up for that power, so the mean ratio still goes to 1.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Gamma {
  static constexpr Curve kCurve = Curve::exp;
  static constexpr Hessian kHessian = Hessian::varying;

  explicit Gamma(double parameter) : may_temper(parameter != 0) {}

  static double power() { return 2; }
  static double value(double score, double y) {
    return score - log_of_target(y) + y * portable_exp(-score) - 1;
  }
  Derivatives derivatives(double score, double y) const {
    const double ratio = exponent < 1 ? factor * portable_exp(exponent * (log_of_target(y) - score))
                                      : y * portable_exp(-score);
    return {(1 - ratio) / exponent, ratio};
  }

  bool may_temper;
  double exponent = 1;
  double factor = 1;
  double noise = 0;
};

SILVIC_LOOP void log_ratios(std::span<double> out, const double* __restrict score,
                            const double* __restrict y) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = log_of_target(y[i]) - score[i];
}

SILVIC_LOOP void powers(std::span<double> out, const double* __restrict logs, double exponent) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = portable_exp(exponent * logs[i]);
}

class GammaRegression final : public Regression<Gamma> {
 public:
  using Regression::Regression;

  void prepare(const Scores& scores, Iteration iteration, const Context& context) override {
    for (std::size_t k = 0; k < n_outputs(); ++k) {
      Gamma& loss = loss_of(k) = Gamma(loss_of(k).may_temper);
      if (loss.may_temper && iteration) temper(loss, scores.of(k), targets().y_of(k), context);
    }
  }

  double noise(std::size_t output) const override { return loss_of(output).noise; }

 private:
  // A tempered fit doesn't follow the one largest target, which may cost the training loss a
  // little.
  double loss_change(const Scores& from, const Scores& to, const Context& context) override {
    double allowance = 0;
    for (std::size_t k = 0; k < n_outputs(); ++k)
      allowance = loss_of(k).exponent < 1 ? 0.05 : allowance;
    return Regression::loss_change(from, to, context) - allowance;
  }

  void temper(Gamma& loss, const double* score, const double* y, const Context& context) const {
    std::vector<double> logs(n_rows());
    context.threads.for_work(n_rows()).run_blocks(n_rows(), 1024, [&](auto begin, auto end, auto) {
      vectorized<log_ratios>(std::span(logs).subspan(begin, end - begin), score + begin, y + begin);
    });
    const double variance = variance_of(logs, context);
    if (!(variance > kWideLogVariance)) return;
    // The mean of n log-normal values is stable while exp(variance) is far below n.
    const double n = as_double(context.shards.total(std::ssize(logs)));
    const double p = std::min(std::max(portable_log(n / 1500), kWideLogVariance) / variance, 1.0);
    const auto moment = [&](double order) {
      return mean_of(context, [&](std::size_t first, std::span<double> out) {
        vectorized<powers>(out, &logs[first], order);
      });
    };
    const double of_power = moment(p);
    const double wanted = p < 1 ? portable_exp(p * portable_log(moment(1))) : of_power;
    // One stray target would raise the first estimate, and many tiny ones the second.
    const double spread =
        std::min(moment(2 * p) / of_power / of_power, portable_exp(p * p * variance)) - 1;
    loss.exponent = p;
    loss.factor = wanted / of_power;
    // On few rows, much of the spread may be what the split itself explains.
    loss.noise = wanted * spread / (p * p) * n / (n + 12);
  }
};

}  // namespace

std::unique_ptr<Objective> make_gamma(const Targets& targets) {
  return std::make_unique<GammaRegression>(targets);
}

}  // namespace silvic
