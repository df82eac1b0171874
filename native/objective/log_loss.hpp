// One row's log loss, for two classes and for more.
#pragma once

#include "model/scores.hpp"
#include "objective/formula.hpp"

namespace silvic {

// `sign` is 1 for class 1 and -1 for class 0. Working from the odds of the true class,
// exp(sign * score), avoids the cancellation in 1 - p.
SILVIC_LOOP Derivatives binary_derivatives(double odds, double sign) {
  const double wrong = 1 / (1 + odds);
  return {-sign * wrong, wrong * (odds * wrong)};
}

// The loss is log(1 + 1 / odds). With x the smaller of the odds and their inverse, log(1 + x) is
// twice the inverse hyperbolic tangent of this.
SILVIC_LOOP double binary_loss_argument(double odds) {
  const double below_one = odds < 1 ? odds : 1;
  return below_one / (2 * (odds < 1 ? 1 : odds) + below_one);
}

SILVIC_LOOP double binary_loss(double argument, double log_odds) {
  return (log_odds < 0 ? -log_odds : 0) + twice_atanh(argument);
}

// `top` and the sum come from softmax_terms.
SILVIC_LOOP double multiclass_loss(double true_score, double top, double log_sum) {
  return log_sum + (top - true_score);
}

// For one of K classes, with the probability p. The Hessian has a factor of K / (K - 1), since K
// trees move K - 1 degrees of freedom (Friedman, "Greedy function approximation", 2001).
SILVIC_LOOP Derivatives class_derivatives(double p, bool is_true, double n_classes) {
  return {p - static_cast<double>(static_cast<std::int32_t>(is_true)),
          n_classes / (n_classes - 1) * p * (1 - p)};
}

}  // namespace silvic
