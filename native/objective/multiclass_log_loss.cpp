// Log loss for K classes: one score a class, through a softmax.
//
// An iteration keeps only each row's softmax denominator. A class's scores are unchanged until
// its own tree is added, so its probabilities can be rebuilt when their turn comes.
#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/math.hpp"
#include "numeric/require.hpp"
#include "objective/classification.hpp"

namespace silvic {
namespace {

struct ClassRows {
  double label;
  // K / (K - 1), since K trees move K - 1 degrees of freedom (Friedman, "Greedy function
  // approximation", 2001).
  double hessian_factor;
  const double* score;
  const double* y;
  const double* top;
  const double* sum;
};

SILVIC_LOOP void differentiate(std::size_t n, ClassRows rows, double* __restrict gradients,
                               double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const double p = portable_exp(rows.score[i] - rows.top[i]) / rows.sum[i];
    gradients[i] = p - (rows.y[i] == rows.label ? 1 : 0);
    hessians[i] = rows.hessian_factor * p * (1 - p);
  }
}

class MulticlassLogLoss final : public Classification {
 public:
  using Classification::Classification;

  Link link() const override { return {Curve::softmax}; }
  Hessian hessian() const override { return Hessian::varying; }
  std::size_t n_outputs() const override { return targets().n_classes; }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    if (top_.empty()) top_ = Buffer<double>(n_rows());
    if (sum_.empty()) sum_ = Buffer<double>(n_rows());
    context.threads.for_work(n_rows() * n_outputs())
        .run_blocks(n_rows(), 512, [&](auto begin, auto end, auto) {
          softmax_terms(scores, begin, end - begin, &top_[begin], &sum_[begin]);
        });
  }

  void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const auto k = static_cast<double>(n_outputs());
    const ClassRows rows{static_cast<double>(output), k / (k - 1),  scores.of(output) + first,
                         &targets().y[first],         &top_[first], &sum_[first]};
    vectorized<differentiate>(gradients.size(), rows, gradients.data(), hessians.data());
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      std::vector<double> top(out.size());
      softmax_terms(scores, first, out.size(), top.data(), out.data());
      for (std::size_t i = 0; i < out.size(); ++i) {
        const auto label = static_cast<std::size_t>(targets().y[first + i]);
        out[i] = portable_log(out[i]) + (top[i] - scores.of(label)[first + i]);
      }
    });
  }

 private:
  Buffer<double> top_;
  Buffer<double> sum_;
};

}  // namespace

std::unique_ptr<Objective> make_multiclass_log_loss(const Targets& targets) {
  require(targets.n_classes >= 2 && targets.n_columns == 1,
          "multiclass log loss needs at least two classes");
  return std::make_unique<MulticlassLogLoss>(targets);
}

}  // namespace silvic
