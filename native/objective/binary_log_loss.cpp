// Log loss for classes 0 and 1. The score is the log-odds of class 1.
#include "numeric/math.hpp"
#include "numeric/require.hpp"
#include "objective/objective.hpp"
#include "parallel/isa.hpp"

namespace silvic {
namespace {

// Works from the odds of the true class, which avoids the cancellation in 1 - p.
SILVIC_LOOP void differentiate(std::size_t n, const double* __restrict score,
                               const double* __restrict y, double* __restrict gradients,
                               double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const double sign = 2 * y[i] - 1;
    const double odds = portable_exp(sign * score[i]);
    const double wrong = 1 / (1 + odds);
    gradients[i] = -sign * wrong;
    hessians[i] = wrong * (odds * wrong);
  }
}

SILVIC_LOOP void evaluate(std::size_t n, const double* __restrict score, const double* __restrict y,
                          double* __restrict out) {
  for (std::size_t i = 0; i < n; ++i) out[i] = softplus((1 - 2 * y[i]) * score[i]);
}

class BinaryLogLoss final : public Objective {
 public:
  using Objective::Objective;

  Link link() const override { return {Curve::sigmoid}; }

  std::vector<double> intercept(const Context& context) const override {
    const auto log_shares = class_log_shares(context);
    return {log_shares[1] - log_shares[0]};
  }

  void derivatives(std::size_t /*output*/, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    vectorized<differentiate>(gradients.size(), scores.of(0) + first, &targets().y[first],
                              gradients.data(), hessians.data());
  }

  void losses(const Scores& scores, std::size_t first, std::span<double> out) const override {
    vectorized<evaluate>(out.size(), scores.of(0) + first, &targets().y[first], out.data());
  }
};

}  // namespace

std::unique_ptr<Objective> make_binary_log_loss(const Targets& targets) {
  require(targets.n_classes == 2, "binary log loss needs two classes");
  return std::make_unique<BinaryLogLoss>(targets);
}

}  // namespace silvic
