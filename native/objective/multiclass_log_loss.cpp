// Log loss for K classes: one score a class, through a softmax.
//
// An iteration keeps only the logarithm of each row's softmax denominator. A class's scores are
// unchanged until its own tree is added, so its probabilities can be rebuilt when their turn comes.
#include <algorithm>
#include <array>
#include <utility>

#include "numeric/blocks.hpp"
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
  for (std::size_t i = 0; i < n; ++i) gradients[i] = rows.score[i] - rows.log_sum[i];
  exponentiate({gradients, n});
  for (std::size_t i = 0; i < n; ++i) {
    const Derivatives own =
        class_derivatives(gradients[i], rows.y[i] == rows.label, rows.n_classes);
    gradients[i] = own.gradient;
    hessians[i] = own.hessian;
  }
}

constexpr std::size_t kSoftmaxRows = 512;

// Writes the rows' losses, and the logarithms of their denominators. Either may be null.
SILVIC_LOOP void measure_softmax(Scores scores, std::size_t first, std::size_t n,
                                 const std::uint16_t* labels, double* losses, double* log_sums) {
  std::array<double, kSoftmaxRows> top;  // NOLINT(*-member-init): written next
  std::array<double, kSoftmaxRows> sum;  // NOLINT(*-member-init)
  softmax_terms(scores, first, n, top.data(), sum.data());
  for (std::size_t i = 0; i < n; ++i) sum[i] = portable_log(sum[i]);
  if (log_sums != nullptr) {
    for (std::size_t i = 0; i < n; ++i) log_sums[first + i] = top[i] + sum[i];
  }
  for (std::size_t i = 0; i < n && losses != nullptr; ++i)
    losses[i] = multiclass_loss(scores.of(labels[first + i])[first + i], top[i], sum[i]);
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
    if (std::exchange(is_ahead_, false)) return;
    double* out = log_sums();
    context.threads.for_work(n_rows() * n_outputs())
        .run_blocks(n_rows(), kSoftmaxRows, [&](auto begin, auto end, auto) {
          vectorized<measure_softmax>(scores, begin, end - begin, labels_.data(), nullptr, out);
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
    return measure(scores, nullptr, context);
  }

  double mean_loss_ahead(const Scores& scores, const Context& context) override {
    is_ahead_ = true;
    return measure(scores, log_sums(), context);
  }

 private:
  double* log_sums() {
    if (log_sums_.empty()) log_sums_ = Buffer<double>(n_rows());
    return log_sums_.data();
  }

  double measure(const Scores& scores, double* kept_sums, const Context& context) const {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); i += kSoftmaxRows) {
        vectorized<measure_softmax>(scores, first + i, std::min(kSoftmaxRows, out.size() - i),
                                    labels_.data(), &out[i], kept_sums);
      }
    });
  }

  bool is_ahead_ = false;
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
