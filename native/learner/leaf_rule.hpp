// A node's output and the worth of that output, from its gradient and Hessian sums.
//
// Everything is in the units of one tree's integer gradients, which keeps the numbers of moderate
// size whatever the units of the target and the weights.
#pragma once

#include <cmath>

#include "learner/penalties.hpp"
#include "numeric/math.hpp"

namespace silvic {

// Integer steps for each unit of real gradient and Hessian.
struct Scales {
  double gradient = 1;
  double hessian = 1;

  double real_output(double output) const { return output * hessian / gradient; }
  double real_gain(double gain) const { return gain * (hessian / gradient) / gradient; }
  double scaled_gain(double gain) const { return gain * gradient / hessian * gradient; }
};

class LeafRule {
 public:
  LeafRule(const TreeParams& params, const Penalties& penalties, Scales scales)
      : alpha_(params.reg_alpha * scales.gradient),
        lambda_(penalties.reg_lambda() * scales.hessian),
        max_step_(penalties.max_step() * scales.gradient / scales.hessian),
        smoothing_(params.path_smooth) {}

  LeafRule without_shrinkage() const {
    LeafRule rule = *this;
    rule.alpha_ = rule.lambda_ = 0;
    return rule;
  }

  SILVIC_ANYWHERE LeafRule with_more_l2(double extra) const {
    LeafRule rule = *this;
    rule.lambda_ += extra;
    return rule;
  }

  // Whether every output is the unconstrained optimum, whose score is shrunk(g)^2 / curvature(h).
  // No quotient of 64-bit sums passes 2^63.
  SILVIC_ANYWHERE bool is_plain() const { return max_step_ > 0x1p63 && smoothing_ == 0; }

  SILVIC_ANYWHERE double shrunk(double g) const { return g - clamp(g, -alpha_, alpha_); }
  SILVIC_ANYWHERE double curvature(double h) const { return h + lambda_; }

  // The clipped Newton step.
  SILVIC_ANYWHERE double raw(double g, double h) const {
    return clamp(-shrunk(g) / curvature(h), -max_step_, max_step_);
  }

  // The raw output of a node that counts as `n` rows, blended with its parent's output.
  SILVIC_ANYWHERE double output(double g, double h, double n, double parent) const {
    const double own = smoothing_ > 0 ? n / (n + smoothing_) : 1;
    return raw(g, h) * own + parent * (1 - own);
  }

  // Twice the fall in the loss's second-order expansion when a node outputs `w`.
  SILVIC_ANYWHERE double score(double g, double h, double w) const {
    return -(2 * shrunk(g) + curvature(h) * w) * w;
  }

  // The score that a node's children must exceed. With path smoothing, that is the node's score
  // after it is smoothed once more, towards its own output.
  double shift(double g, double h, double n, double own_output) const {
    return score(g, h, output(g, h, n, own_output));
  }

 private:
  double alpha_;
  double lambda_;
  double max_step_;
  double smoothing_;
};

// How many of a node's rows its left child counts as in the blend: its share of the Hessian.
SILVIC_ANYWHERE inline double blend_rows(double left_hessian, double node_rows_per_hessian) {
  return round_to_even(left_hessian * node_rows_per_hessian);
}

}  // namespace silvic
