// Log loss for classes 0 and 1. The score is the log-odds of class 1.
#include <algorithm>
#include <utility>

#include "numeric/blocks.hpp"
#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/require.hpp"
#include "objective/classification.hpp"
#include "objective/log_loss.hpp"

namespace silvic {
namespace {

SILVIC_LOOP void find_odds(std::span<double> out, const double* __restrict score,
                           const std::int8_t* __restrict signs) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = signs[i] * score[i];
  exponentiate(out);
}

// `odds` may be `gradients`.
SILVIC_LOOP void differentiate(std::span<double> gradients, double* __restrict hessians,
                               const double* odds, const std::int8_t* __restrict signs) {
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Derivatives own = binary_derivatives(odds[i], signs[i]);
    gradients[i] = own.gradient;
    hessians[i] = own.hessian;
  }
}

// `odds` may be `out`.
SILVIC_LOOP void evaluate(std::span<double> out, const double* odds, const double* __restrict score,
                          const std::int8_t* __restrict signs) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = binary_loss_argument(odds[i]);
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = binary_loss(out[i], signs[i] * score[i]);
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

  void prepare(const Scores& /*scores*/, Iteration /*iteration*/,
               const Context& /*context*/) override {
    has_odds_ = std::exchange(is_ahead_, false);
  }

  void derivatives(std::size_t /*output*/, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    if (!has_odds_) vectorized<find_odds>(gradients, scores.of(0) + first, &signs_[first]);
    vectorized<differentiate>(gradients, hessians.data(),
                              has_odds_ ? &odds_[first] : gradients.data(), &signs_[first]);
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return measure(scores, nullptr, context);
  }

  double mean_loss_ahead(const Scores& scores, const Context& context) override {
    // Beyond this, fetching the odds from memory takes as long as working them out.
    constexpr std::size_t kMostKept = 1 << 19;
    if (odds_.empty() && n_rows() <= kMostKept) odds_ = Buffer<double>(n_rows());
    is_ahead_ = !odds_.empty();
    return measure(scores, odds_.data(), context);
  }

 private:
  double measure(const Scores& scores, double* kept_odds, const Context& context) const {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      const std::span odds = kept_odds == nullptr ? out : std::span(kept_odds + first, out.size());
      vectorized<find_odds>(odds, scores.of(0) + first, &signs_[first]);
      vectorized<evaluate>(out, odds.data(), scores.of(0) + first, &signs_[first]);
    });
  }

  Buffer<std::int8_t> signs_;  // quicker to fetch than the targets
  Buffer<double> odds_;
  bool is_ahead_ = false;
  bool has_odds_ = false;  // for the iteration under way
};

}  // namespace

std::unique_ptr<Objective> make_binary_log_loss(const Targets& targets) {
  require(targets.n_classes == 2 && targets.n_columns == 1, "binary log loss needs two classes");
  return std::make_unique<BinaryLogLoss>(targets);
}

}  // namespace silvic
