// A loss whose derivatives for one output or row may depend on the scores of others.
//
// Trees change the scores one output after another, or on several threads at once. So all
// derivatives are worked out before an iteration's first tree.
#pragma once

#include <algorithm>

#include "numeric/buffer.hpp"
#include "objective/objective.hpp"

namespace silvic {

class Coupled : public Objective {
 public:
  Coupled(const Targets& targets, std::size_t outputs)
      : Objective(targets), n_outputs_(outputs), derivatives_(2 * outputs * n_rows() + 1) {}

  Hessian hessian() const final { return Hessian::varying; }
  std::size_t n_outputs() const final { return n_outputs_; }

  void derivatives(std::size_t output, const Scores& /*scores*/, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const double* own = &derivatives_[output * n_rows() + first];
    std::copy_n(own, gradients.size(), gradients.data());
    std::copy_n(own + n_outputs_ * n_rows(), hessians.size(), hessians.data());
  }

 protected:
  // For `prepare` to fill: all outputs' gradients, then their Hessians.
  std::span<double> stored() { return derivatives_.span().first(2 * n_outputs_ * n_rows()); }
  double* gradients_of(std::size_t output) { return &derivatives_[output * n_rows()]; }
  double* hessians_of(std::size_t output) { return gradients_of(n_outputs_ + output); }

  // A log-likelihood has no natural zero, so its changes are not taken relative to its size.
  double loss_change(const Scores& from, const Scores& to, const Context& context) override {
    return mean_loss(to, context) - mean_loss(from, context);
  }

 private:
  std::size_t n_outputs_;
  Buffer<double> derivatives_;
};

// A standard deviation or scale from its logarithm, within limits that keep its powers finite.
inline double inverse_scale(double log_scale) { return portable_exp(-clamp(log_scale, -250, 250)); }

}  // namespace silvic
