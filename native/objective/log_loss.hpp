// One row's log loss, for two classes and for more.
#pragma once

#include "model/scores.hpp"
#include "objective/formula.hpp"

namespace silvic {

// `sign` is 1 for class 1 and -1 for class 0. Working from the odds of the true class avoids the
// cancellation in 1 - p.
SILVIC_LOOP Derivatives binary_derivatives(double score, double sign) {
  const double odds = portable_exp(sign * score);
  const double wrong = 1 / (1 + odds);
  return {-sign * wrong, wrong * (odds * wrong)};
}

SILVIC_LOOP double binary_loss(double score, double y) { return softplus((1 - 2 * y) * score); }

// `top` and `sum` come from softmax_terms, here and below.
SILVIC_LOOP double log_of_denominator(double top, double sum) { return top + portable_log(sum); }

SILVIC_LOOP double multiclass_loss(double true_score, double top, double sum) {
  return portable_log(sum) + (top - true_score);
}

// For one of K classes. The Hessian has a factor of K / (K - 1), since K trees move K - 1 degrees
// of freedom (Friedman, "Greedy function approximation", 2001).
SILVIC_LOOP Derivatives class_derivatives(double score, double log_denominator, bool is_true,
                                          double n_classes) {
  const double p = portable_exp(score - log_denominator);
  return {p - static_cast<double>(static_cast<std::int32_t>(is_true)),
          n_classes / (n_classes - 1) * p * (1 - p)};
}

}  // namespace silvic
