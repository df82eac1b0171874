// Log loss for classes 0 and 1. The score is the log-odds of class 1.
#include <algorithm>

#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/require.hpp"
#include "objective/classification.hpp"
#include "objective/log_loss.hpp"

namespace silvic {
namespace {

SILVIC_LOOP void differentiate(std::size_t n, const double* __restrict score,
                               const std::int8_t* __restrict signs, double* __restrict gradients,
                               double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const Derivatives own = binary_derivatives(score[i], signs[i]);
    gradients[i] = own.gradient;
    hessians[i] = own.hessian;
  }
}

SILVIC_LOOP void evaluate(std::size_t n, const double* __restrict score, const double* __restrict y,
                          double* __restrict out) {
  for (std::size_t i = 0; i < n; ++i) out[i] = binary_loss(score[i], y[i]);
}

class BinaryLogLoss final : public Classification {
 public:
  explicit BinaryLogLoss(const Targets& targets) : Classification(targets), signs_(n_rows()) {
    std::ranges::transform(targets.y, signs_.data(),
                           [](double y) { return static_cast<std::int8_t>(2 * y - 1); });
  }

  Link link() const override { return {Curve::sigmoid}; }
  Hessian hessian() const override { return Hessian::varying; }
  std::optional<Formula> formula() const override { return {{Formula::binary}}; }

  void derivatives(std::size_t /*output*/, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    vectorized<differentiate>(gradients.size(), scores.of(0) + first, &signs_[first],
                              gradients.data(), hessians.data());
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      vectorized<evaluate>(out.size(), scores.of(0) + first, &targets().y[first], out.data());
    });
  }

 private:
  Buffer<std::int8_t> signs_;  // quicker to fetch than the targets
};

}  // namespace

std::unique_ptr<Objective> make_binary_log_loss(const Targets& targets) {
  require(targets.n_classes == 2 && targets.n_columns == 1, "binary log loss needs two classes");
  return std::make_unique<BinaryLogLoss>(targets);
}

}  // namespace silvic
