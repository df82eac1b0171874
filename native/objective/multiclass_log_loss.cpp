// Log loss for K classes: one score a class, through a softmax.
//
// An iteration keeps only the logarithm of each row's softmax denominator. A class's scores are
// unchanged until its own tree is added, so its probabilities can be rebuilt when their turn comes.
// For vector leaves it keeps the softmax's terms too, in single precision.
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

SILVIC_LOOP void differentiate_terms(std::size_t n, ClassRows rows, const float* __restrict terms,
                                     const double* __restrict per_sum, double* __restrict gradients,
                                     double* __restrict hessians) {
  for (std::size_t i = 0; i < n; ++i) {
    const Derivatives own =
        class_derivatives(terms[i] * per_sum[i], rows.y[i] == rows.label, rows.n_classes);
    gradients[i] = own.gradient;
    hessians[i] = own.hessian;
  }
}

constexpr std::size_t kSoftmaxRows = 512;

// Each row's terms, and the inverse of their sum. A block of rows has its classes together.
struct KeptTerms {
  KeptTerms(std::size_t n_rows, std::size_t classes)
      : n_classes(classes), terms((n_rows + kSoftmaxRows) * classes), per_sum(n_rows) {}

  float* at(std::size_t row, std::size_t output) {
    return &terms[(row / kSoftmaxRows * n_classes + output) * kSoftmaxRows + row % kSoftmaxRows];
  }

  std::size_t n_classes;
  Buffer<float> terms;
  Buffer<double> per_sum;
};

// Calls `use(first, n)` for the parts of some rows that lie in one block each.
template <class Use>
void by_softmax_blocks(std::size_t first, std::size_t n, const Use& use) {
  for (const std::size_t end = first + n; first < end; first += n) {
    n = std::min(kSoftmaxRows - first % kSoftmaxRows, end - first);
    use(first, n);
  }
}

// Writes the rows' losses, and the logarithms of their denominators. Any pointer but the labels may
// be null.
SILVIC_LOOP void measure_softmax(Scores scores, std::size_t first, std::size_t n,
                                 const std::uint16_t* labels, double* losses, double* log_sums,
                                 KeptTerms* kept) {
  std::array<double, kSoftmaxRows> top;  // NOLINT(*-member-init): written next
  std::array<double, kSoftmaxRows> sum;  // NOLINT(*-member-init)
  if (kept == nullptr) {
    softmax_terms(scores, first, n, top.data(), sum.data());
  } else {
    float* __restrict terms = kept->at(first, 0);
    softmax_terms(scores, first, n, top.data(), sum.data(), [&](auto k, auto i, double term) {
      terms[k * kSoftmaxRows + i] = static_cast<float>(term + 0x1p-120);  // never subnormal
    });
    for (std::size_t i = 0; i < n; ++i) kept->per_sum[first + i] = 1 / sum[i];
  }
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
    const auto kept = kept_.lock();
    context.threads.for_work(n_rows() * n_outputs())
        .run_blocks(n_rows(), kSoftmaxRows, [&](auto begin, auto end, auto) {
          vectorized<measure_softmax>(scores, begin, end - begin, labels_.data(), nullptr, out,
                                      kept.get());
        });
  }

  std::shared_ptr<void> keep_derivatives() override {
    const auto kept = std::make_shared<KeptTerms>(n_rows(), n_outputs());
    kept_ = kept;
    terms_ = kept.get();
    is_ahead_ = false;
    return kept;
  }

  void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const auto k = static_cast<double>(n_outputs());
    const auto rows = [&](std::size_t row) -> ClassRows {
      return {static_cast<std::uint16_t>(output), k, scores.of(output) + row, &labels_[row],
              &log_sums_[row]};
    };
    if (kept_.expired()) {
      vectorized<differentiate_class>(gradients.size(), rows(first), gradients.data(),
                                      hessians.data());
      return;
    }
    by_softmax_blocks(first, gradients.size(), [&](std::size_t row, std::size_t n) {
      vectorized<differentiate_terms>(n, rows(row), terms_->at(row, output), &terms_->per_sum[row],
                                      &gradients[row - first], &hessians[row - first]);
    });
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return measure(scores, nullptr, nullptr, context);
  }

  double mean_loss_ahead(const Scores& scores, const Context& context) override {
    is_ahead_ = true;
    return measure(scores, log_sums(), kept_.lock().get(), context);
  }

 private:
  double* log_sums() {
    if (log_sums_.empty()) log_sums_ = Buffer<double>(n_rows());
    return log_sums_.data();
  }

  double measure(const Scores& scores, double* kept_sums, KeptTerms* kept,
                 const Context& context) const {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      by_softmax_blocks(first, out.size(), [&](std::size_t row, std::size_t n) {
        vectorized<measure_softmax>(scores, row, n, labels_.data(), &out[row - first], kept_sums,
                                    kept);
      });
    });
  }

  bool is_ahead_ = false;
  Buffer<std::uint16_t> labels_;  // quicker to fetch than the targets
  Buffer<double> log_sums_;
  std::weak_ptr<KeptTerms> kept_;
  KeptTerms* terms_ = nullptr;  // the same, for threads that must not contend for its count
};

}  // namespace

std::unique_ptr<Objective> make_multiclass_log_loss(const Targets& targets) {
  require(targets.n_classes >= 2 && targets.n_classes <= 0xFFFF && targets.n_columns == 1,
          "multiclass log loss needs from 2 to 65,535 classes");
  return std::make_unique<MulticlassLogLoss>(targets);
}

}  // namespace silvic
