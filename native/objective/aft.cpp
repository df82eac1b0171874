// An accelerated failure time's negated log-likelihood: log(time) = -risk + scale * error.
//
// The scores are the risk and the logarithm of the scale. All rows share the scale, so its trees
// have no splits. The parameter is the ErrorKind. survival.hpp describes the targets.
#include <cmath>
#include <utility>

#include "numeric/require.hpp"
#include "objective/best_constant.hpp"
#include "objective/coupled.hpp"
#include "objective/errors.hpp"

namespace silvic {
namespace {

// One row's loss. The derivatives are by a shift of its errors, and by the logarithm of the scale.
struct AftTerms {
  double loss = 0;
  Derivatives by_shift{0, 0};
  Derivatives by_scale{0, 0};
};

AftTerms terms_of_event(ErrorKind kind, double z) {
  const ErrorPoint at = error_at(kind, z);
  return {
      -at.log_density, {at.slope, at.curvature}, {1 - z * at.slope, 1 + std::abs(z * at.slope)}};
}

// Either bound may be infinite.
AftTerms terms_between(ErrorKind kind, double low, double high) {
  const bool has_low = low > -kInfinity;
  const bool has_high = high < kInfinity;
  if (!has_low && !has_high) return {};
  high = has_high ? limited(kind, high) : 0;
  low = has_low ? limited(kind, low) : 0;
  if (has_low && has_high) low = std::min(low, high - 1e-6);
  // The nearer tail has the more exact share.
  const bool is_above = !has_high || (has_low && low > 0);
  double log_share = is_above ? log_share_above(kind, low) : log_share_below(kind, high);
  if (has_low && has_high) {
    const double beyond = is_above ? log_share_above(kind, high) : log_share_below(kind, low);
    log_share += portable_log(std::max(1 - portable_exp(beyond - log_share), 1e-300));
  }
  const ErrorPoint at_low = error_at(kind, low);
  const ErrorPoint at_high = error_at(kind, high);
  const double b = has_low ? portable_exp(at_low.log_density - log_share) : 0;
  const double a = has_high ? portable_exp(at_high.log_density - log_share) : 0;
  const double hessian = std::max((a - b) * (a - b) + a * at_high.slope - b * at_low.slope, 0.0);
  const double by_scale = high * a - low * b;
  const double middle = has_low && has_high ? (low + high) / 2 : low + high;
  return {-log_share,
          {b - a, hessian},
          {by_scale,
           hessian * middle * middle + std::abs(by_scale) + a * b * (high - low) * (high - low)}};
}

class Aft final : public Coupled {
 public:
  explicit Aft(const Targets& targets)
      : Coupled(targets, 2), kind_(static_cast<ErrorKind>(targets.parameters[0])) {
    log_times_.reserve(targets.y.size());
    for (const double time : targets.y)
      log_times_.push_back(time < 1e-300      ? -kInfinity
                           : time < kInfinity ? portable_log(time)
                                              : kInfinity);
  }

  Link link() const override { return {.curves = {Curve::identity, Curve::exp}}; }
  double noise(std::size_t output) const override { return output == 0 ? 0.5 : kInfinity; }

  std::vector<double> intercept(const Scores& offsets, const Context& context) override {
    const auto known = [&](std::size_t i) {
      const double bound = std::isfinite(high(i)) ? high(i) : low(i);
      return std::isfinite(bound) ? bound + offsets.of(0)[i] : 0;
    };
    std::vector<double> found{-mean_of_rows(context, known), 0};
    // Short steps of Newton's, for one constant and then the other.
    for (int step = 0, n_settled = 0; step < kMostSteps && n_settled < 2; ++step) {
      const std::size_t k = step % 2;
      const MeanDerivatives here = probe_constants(*this, offsets, found, context)[k];
      const double unit = k == 0 ? portable_exp(found[1]) : 1;
      const double change = clamp(here.gradient / std::max(here.hessian, 1e-100) / unit, -1, 1);
      found[k] -= change * unit;
      found[1] = std::max(found[1], kLeastLogScale);
      n_settled = std::abs(change) < 1e-4 ? n_settled + 1 : 0;
    }
    return found;
  }

  std::vector<double> reach(const Scores& start, const Context& context) override {
    return {portable_exp(mean_of_rows(context, [&](auto i) { return start.of(1)[i]; })), 1};
  }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    if (std::exchange(is_ahead_, false)) return;
    context.threads.for_work(30 * n_rows())
        .run_blocks(n_rows(), 256, [&](auto begin, auto end, auto) {
          for (std::size_t row = begin; row < end; ++row) differentiate(row, scores);
        });
  }

  double mean_loss_ahead(const Scores& scores, const Context& context) override {
    is_ahead_ = true;
    return mean_of_rows(context, [&](auto row) { return differentiate(row, scores); });
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return mean_of_rows(
        context, [&](auto i) { return terms_of(i, scores, inverse_scale(scores.of(1)[i])).loss; });
  }

 private:
  static constexpr int kMostSteps = 100;
  // With tied times the likelihood would grow without end as the scale shrinks.
  static constexpr double kLeastLogScale = -7;

  double low(std::size_t row) const { return log_times_[row]; }
  double high(std::size_t row) const { return log_times_[n_rows() + row]; }

  // The density is that of the time's logarithm, so that the loss doesn't depend on its unit.
  AftTerms terms_of(std::size_t row, const Scores& scores, double inverse) const {
    const double from = (low(row) + scores.of(0)[row]) * inverse;
    if (low(row) < high(row))
      return terms_between(kind_, from, (high(row) + scores.of(0)[row]) * inverse);
    AftTerms terms = terms_of_event(kind_, limited(kind_, from));
    terms.loss += scores.of(1)[row];
    return terms;
  }

  // Returns the row's loss.
  double differentiate(std::size_t row, const Scores& scores) {
    const double inverse = inverse_scale(scores.of(1)[row]);
    const AftTerms own = terms_of(row, scores, inverse);
    gradients_of(0)[row] = own.by_shift.gradient * inverse;
    hessians_of(0)[row] = own.by_shift.hessian * inverse * inverse;
    const bool is_least = scores.of(1)[row] <= kLeastLogScale;
    gradients_of(1)[row] = is_least ? std::min(own.by_scale.gradient, 0.0) : own.by_scale.gradient;
    hessians_of(1)[row] = own.by_scale.hessian;
    return own.loss;
  }

  bool is_ahead_ = false;
  ErrorKind kind_;
  std::vector<double> log_times_;
};

}  // namespace

std::unique_ptr<Objective> make_aft(const Targets& targets) {
  require(targets.n_columns == 2 && targets.parameters.size() == 1 && targets.parameters[0] >= 0 &&
              targets.parameters[0] <= 2,
          "the AFT loss takes two bounds on each time, and a kind of error");
  return std::make_unique<Aft>(targets);
}

}  // namespace silvic
