#include "objective/best_constant.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/buffer.hpp"

namespace silvic {
namespace {

// Enough to double a step of 1 up to the largest target, 1e100, and then to close in.
constexpr int kMostSteps = 500;

// One output's secant search. Steps start short and at most double, so that a loss with a log link
// is never asked for the exponential of a count.
class Secant {
 public:
  bool has_arrived(MeanDerivatives here, double constant) const {
    if (!std::isfinite(here.gradient)) return false;
    return std::abs(here.gradient) <= 1e-10 * here.magnitude ||
           (gradient_ != 0 && std::abs(step_) <= 1e-13 * (std::abs(constant) + 1e-6 * longest_));
  }
  bool is_lost() const { return n_undefined_ > 30; }

  double next_step(MeanDerivatives here) {
    if (!std::isfinite(here.gradient)) {
      ++n_undefined_;
      step_ /= 2;
      return -step_;
    }
    double length = 0;
    if (gradient_ == 0) {
      length = std::min(std::abs(here.gradient) / std::max(here.hessian, 1e-300), 1.0);
    } else {
      const double kept = here.gradient / gradient_;
      // Once the gradient has changed sign, steps must grow more slowly than they are halved, or
      // the search could cycle for ever.
      if (kept < 0) growth_ = 1.5;
      const double secant = kept < 1 ? std::abs(kept / (1 - kept)) : growth_;
      length = std::abs(step_) * std::min(secant, kept < 0 ? 0.5 : growth_);
    }
    longest_ = std::max(longest_, length);
    gradient_ = here.gradient;
    return step_ = gradient_ > 0 ? -length : length;
  }

 private:
  double gradient_ = 0;  // before the last step
  double step_ = 0;
  double longest_ = 0;
  double growth_ = 2;
  int n_undefined_ = 0;
};

}  // namespace

std::vector<MeanDerivatives> probe_constants(Objective& objective, const Scores& offsets,
                                             std::span<const double> constants,
                                             const Context& context) {
  Buffer<double> values(offsets.n_outputs * offsets.n_rows);
  const Scores scores{values.data(), offsets.n_outputs, offsets.n_rows};
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    std::transform(offsets.of(k), offsets.of(k + 1), scores.of(k),
                   [&](double offset) { return offset + constants[k]; });
  }
  objective.prepare(scores, kProbe, context);
  Buffer<double> gradients(scores.n_rows);
  Buffer<double> hessians(scores.n_rows);
  std::vector<MeanDerivatives> means;
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    objective.derivatives(k, scores, 0, gradients.span(), hessians.span());
    means.push_back(
        {objective.mean_of_rows(context, [&](auto i) { return gradients[i]; }),
         objective.mean_of_rows(context, [&](auto i) { return std::abs(gradients[i]); }),
         objective.mean_of_rows(context, [&](auto i) { return hessians[i]; })});
  }
  return means;
}

std::vector<double> find_best_constants(Objective& objective, const Scores& offsets,
                                        const std::vector<double>& guess, const Context& context) {
  std::vector<double> constants = guess;
  std::vector<Secant> searches(guess.size());
  // All outputs step together, since those of a softmax move each other's gradients.
  for (int step = 0; step < kMostSteps; ++step) {
    const auto means = probe_constants(objective, offsets, constants, context);
    bool all_arrived = true;
    for (std::size_t k = 0; k < guess.size(); ++k) {
      if (searches[k].has_arrived(means[k], constants[k])) continue;
      if (searches[k].is_lost()) return guess;
      all_arrived = false;
      constants[k] += searches[k].next_step(means[k]);
    }
    if (all_arrived) return constants;
  }
  return guess;
}

}  // namespace silvic
