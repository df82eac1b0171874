// Log loss for K classes: one score a class, through a softmax.
//
// An iteration keeps only the logarithm of each row's softmax denominator. A class's scores are
// unchanged until its own tree is added, so its probabilities can be rebuilt when their turn comes.
#include <algorithm>
#include <array>

#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/require.hpp"
#include "objective/classification.hpp"
#include "objective/log_loss.hpp"

namespace silvic {
namespace {

struct ClassRows {
  std::uint16_t label;
  double n_classes;
  const double* score;
  const std::uint16_t* y;
  const double* log_sum;
};

SILVIC_LOOP void differentiate_class(std::size_t n, ClassRows rows, double* __restrict gradients,
                                     double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const Derivatives own =
        class_derivatives(rows.score[i], rows.log_sum[i], rows.y[i] == rows.label, rows.n_classes);
    gradients[i] = own.gradient;
    hessians[i] = own.hessian;
  }
}

SILVIC_LOOP void add_logs(std::span<double> to, const double* __restrict values) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = log_of_denominator(to[i], values[i]);
}

class MulticlassLogLoss final : public Classification {
 public:
  explicit MulticlassLogLoss(const Targets& targets) : Classification(targets), labels_(n_rows()) {
    std::ranges::transform(targets.y, labels_.data(),
                           [](double y) { return static_cast<std::uint16_t>(y); });
  }

  Link link() const override { return {Curve::softmax}; }
  Hessian hessian() const override { return Hessian::varying; }
  std::optional<Formula> formula() const override { return {{Formula::multiclass}}; }
  std::size_t n_outputs() const override { return targets().n_classes; }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    constexpr std::size_t kBlockRows = 512;
    if (log_sums_.empty()) log_sums_ = Buffer<double>(n_rows());
    context.threads.for_work(n_rows() * n_outputs())
        .run_blocks(n_rows(), kBlockRows, [&](auto begin, auto end, auto) {
          std::array<double, kBlockRows> sums;  // NOLINT(*-member-init): written next
          vectorized<softmax_terms>(scores, begin, end - begin, &log_sums_[begin], sums.data());
          vectorized<add_logs>(log_sums_.span().subspan(begin, end - begin), sums.data());
        });
  }

  void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const auto k = static_cast<double>(n_outputs());
    const ClassRows rows{static_cast<std::uint16_t>(output), k, scores.of(output) + first,
                         &labels_[first], &log_sums_[first]};
    vectorized<differentiate_class>(gradients.size(), rows, gradients.data(), hessians.data());
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      std::vector<double> top(out.size());
      vectorized<softmax_terms>(scores, first, out.size(), top.data(), out.data());
      for (std::size_t i = 0; i < out.size(); ++i) {
        const auto label = static_cast<std::size_t>(targets().y[first + i]);
        out[i] = multiclass_loss(scores.of(label)[first + i], top[i], out[i]);
      }
    });
  }

 private:
  Buffer<std::uint16_t> labels_;  // quicker to fetch than the targets
  Buffer<double> log_sums_;
};

}  // namespace

std::unique_ptr<Objective> make_multiclass_log_loss(const Targets& targets) {
  require(targets.n_classes >= 2 && targets.n_classes <= 0xFFFF && targets.n_columns == 1,
          "multiclass log loss needs from 2 to 65,535 classes");
  return std::make_unique<MulticlassLogLoss>(targets);
}

}  // namespace silvic
