// A loss that the caller differentiates. All that is known of it comes from asking for derivatives.
#include <algorithm>
#include <cmath>
#include <utility>

#include "numeric/buffer.hpp"
#include "numeric/math.hpp"
#include "objective/best_constant.hpp"
#include "objective/coupled.hpp"

namespace silvic {
namespace {

// By how many factors of e the mean Hessian differs. Infinite where the loss is undefined.
double log_change(MeanDerivatives from, MeanDerivatives to) {
  const double ratio = to.hessian / from.hessian;
  return std::isnormal(ratio) ? std::abs(portable_log(ratio)) : kInfinity;
}

class GivenDerivatives final : public Coupled {
 public:
  GivenDerivatives(std::unique_ptr<Objective> base, Differentiate differentiate)
      : Coupled(base->targets(), base->n_outputs()),
        base_(std::move(base)),
        differentiate_(std::move(differentiate)),
        least_hessians_(n_outputs()) {}

  Link link() const override { return base_->link(); }

  std::vector<double> intercept(const Scores& offsets, const Context& context) override {
    // Python turns a probe's errors into NaN. So call the function once normally, to let a faulty
    // one raise its error.
    prepare(offsets, 0, context);
    const auto guess =
        has_log_odds() ? base_->intercept(offsets, context) : std::vector<double>(n_outputs());
    return find_best_constants(*this, offsets, guess, context);
  }

  std::vector<double> reach(const Scores& start, const Context& context) override {
    if (has_log_odds()) return base_->reach(start, context);
    const auto here = probe_constants(*this, start, std::vector<double>(n_outputs()), context);
    const auto largest = largest_gradients(context.shards);
    std::vector<double> reaches = measure_reach(here, largest, start, context);
    for (std::size_t k = 0; k < n_outputs(); ++k) {
      if (largest[k] < 2 * here[k].magnitude) replace_flat_hessians(k, here[k], start, context);
      if (least_hessians_[k] > 0) reaches[k] = here[k].magnitude / least_hessians_[k];
    }
    return reaches;
  }

  void prepare(const Scores& scores, Iteration iteration, const Context& /*context*/) override {
    if (n_rows() > 0) differentiate_(scores, iteration, stored());
  }

  void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    Coupled::derivatives(output, scores, first, gradients, hessians);
    for (double& hessian : hessians) hessian = std::max(hessian, least_hessians_[output]);
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return base_->mean_loss(scores, context);
  }

 private:
  // The function gives no loss values. So the change is found by integrating the gradient along the
  // straight line between the two scores, and is returned relative to the gradients' magnitude.
  double loss_change(const Scores& from, const Scores& to, const Context& context) override {
    constexpr int kPoints = 4;
    Buffer<double> between(n_outputs() * n_rows());
    double change = 0;
    double magnitude = 0;
    for (int point = 0; point < kPoints; ++point) {
      const double share = (point + 0.5) / kPoints;
      std::transform(from.values, from.of(n_outputs()), to.values, between.data(),
                     [&](double a, double b) { return a + share * (b - a); });
      prepare({between.data(), n_outputs(), n_rows()}, kProbe, context);
      for (std::size_t k = 0; k < n_outputs(); ++k) {
        const auto slope = [&](std::size_t i) {
          return gradients_of(k)[i] * (to.of(k)[i] - from.of(k)[i]);
        };
        change += mean_of_rows(context, slope);
        magnitude += mean_of_rows(context, [&](auto i) { return std::abs(slope(i)); });
      }
    }
    return magnitude == 0 ? 0 : change / magnitude;
  }

  bool has_log_odds() const { return targets().n_classes > 0; }

  // Moves all scores ever further up and down, and watches the mean Hessian. Its first marked
  // change gives the reach, but only if it goes on to change 400-fold: less may be a mere step,
  // such as that of a loss with a factor on shortfalls.
  std::vector<double> measure_reach(std::span<const MeanDerivatives> here,
                                    std::span<const double> largest, const Scores& start,
                                    const Context& context) {
    std::vector<double> first(n_outputs(), kInfinity);
    std::vector<double> reaches(n_outputs(), kInfinity);
    // From a typical row's Newton step to far beyond the longest.
    for (int doublings = 0;; ++doublings) {
      std::vector<double> shifts(n_outputs());
      for (std::size_t k = 0; k < n_outputs(); ++k) {
        const double gradient = std::ldexp(here[k].magnitude, doublings);
        const double step = gradient / here[k].hessian;
        const bool goes_on = reaches[k] == kInfinity && gradient < 256 * largest[k];
        if (goes_on && std::isnormal(step)) shifts[k] = step;
      }
      if (std::ranges::max(shifts) == 0) return reaches;
      const auto above = probe_constants(*this, start, shifts, context);
      for (double& shift : shifts) shift = -shift;
      const auto below = probe_constants(*this, start, shifts, context);
      for (std::size_t k = 0; k < n_outputs(); ++k) {
        if (shifts[k] == 0) continue;
        const double change =
            std::max(log_change(here[k], above[k]), log_change(here[k], below[k]));
        if (change > 0.5 && first[k] == kInfinity) first[k] = -shifts[k] / std::min(change, 2.0);
        if (change > 6) reaches[k] = first[k];
      }
    }
  }

  // A loss such as pseudo-Huber is a straight line for targets that are spread far wider than its
  // bend. Its Hessians then say nothing, and the slope of the mean gradient serves as their floor.
  void replace_flat_hessians(std::size_t k, MeanDerivatives here, const Scores& start,
                             const Context& context) {
    const auto gradient_at = [&](double shift) {
      std::vector<double> shifts(n_outputs());
      shifts[k] = shift;
      return probe_constants(*this, start, shifts, context)[k].gradient;
    };
    double width = 0x1p-20;
    while (!(gradient_at(width) - gradient_at(-width) > here.magnitude)) {
      width *= 4;
      if (width > 1e15) return;
    }
    const double slope = here.magnitude / width;
    prepare(start, kProbe, context);
    const double* hessians = hessians_of(k);
    const auto is_flat = [&](std::size_t i) { return hessians[i] < 1e-3 * slope ? 1.0 : 0.0; };
    if (mean_of_rows(context, is_flat) > 0.5) least_hessians_[k] = slope;
  }

  // Each output's, over all shards, at the scores last prepared.
  std::vector<double> largest_gradients(Collective& shards) {
    std::vector<std::int64_t> bits(n_outputs());
    for (std::size_t i = 0; i < n_outputs() * n_rows(); ++i) {
      bits[i / n_rows()] = std::max(bits[i / n_rows()], magnitude_bits(stored()[i]));
    }
    shards.max(bits);
    std::vector<double> largest(n_outputs());
    std::ranges::transform(bits, largest.begin(),
                           [](auto own) { return std::bit_cast<double>(own); });
    return largest;
  }

  std::unique_ptr<Objective> base_;
  Differentiate differentiate_;
  std::vector<double> least_hessians_;  // by output
};

}  // namespace

std::unique_ptr<Objective> with_given_derivatives(std::unique_ptr<Objective> base,
                                                  Differentiate differentiate) {
  return std::make_unique<GivenDerivatives>(std::move(base), std::move(differentiate));
}

}  // namespace silvic
