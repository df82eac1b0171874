// The gain of one candidate split of one node. Free of branches, so that scans vectorize.
#pragma once

#include <algorithm>
#include <cmath>

#include "learner/leaf_rule.hpp"
#include "learner/split.hpp"

namespace silvic {

// The limits on a split, in one tree's integer units.
struct SplitLimits {
  SplitLimits(const TreeParams& params, const Penalties& penalties, Scales scales)
      : min_count(std::max<std::int64_t>(params.min_child_samples, 1)),
        min_hessian(static_cast<std::int64_t>(
            clamp(std::ceil(penalties.min_child_weight() * scales.hessian), 1, 0x1p60))),
        min_gain(scales.scaled_gain(params.min_split_gain)) {}

  SILVIC_ANYWHERE bool allow_child(Sums sums) const {
    return sums.count >= min_count && sums.hessian >= min_hessian;
  }
  bool allow_split(Sums sums) const {
    return sums.count / 2 >= min_count && sums.hessian / 2 >= min_hessian;
  }

  std::int64_t min_count;
  std::int64_t min_hessian;  // at least 1
  double min_gain;
};

class SplitGain {
 public:
  SplitGain(LeafRule rule, SplitLimits limits, const NodeState& node)
      : rule_(rule),
        limits_(limits),
        node_(node.sums),
        gradient_(as_double(node_.gradient)),
        hessian_(as_double(node_.hessian)),
        count_(as_double(node_.count)),
        rows_per_hessian_(count_ / hessian_),
        output_(node.output),
        bounds_(node.bounds),
        shift_(rule.shift(gradient_, hessian_, count_, output_)) {}

  // Adds to the L2 penalty of the children. The score that they must exceed stays the same.
  SILVIC_ANYWHERE SplitGain with_more_l2(double extra) const {
    SplitGain gain = *this;
    gain.rule_ = rule_.with_more_l2(extra);
    return gain;
  }

  // For a feature with a monotone constraint.
  SILVIC_ANYWHERE SplitGain in_direction(int direction) const {
    SplitGain gain = *this;
    gain.direction_ = direction;
    return gain;
  }

  SILVIC_ANYWHERE bool is_plain() const {
    return rule_.is_plain() && bounds_.is_open() && direction_ == 0;
  }
  SILVIC_ANYWHERE Sums node() const { return node_; }
  SILVIC_ANYWHERE const SplitLimits& limits() const { return limits_; }

  // Zero for a candidate that is invalid or gains too little. Without smoothing, a split and its
  // mirror image get the same bits, which the rule for ties relies on.
  template <bool Plain>
  SILVIC_LOOP double of(Sums left) const {
    const double gl = as_double(left.gradient);
    const double hl = as_double(left.hessian);
    const double gr = gradient_ - gl;
    const double hr = hessian_ - hl;
    double score = 0;
    if constexpr (Plain) {
      const double tl = rule_.shrunk(gl);
      const double tr = rule_.shrunk(gr);
      const double cl = rule_.curvature(hl);
      const double cr = rule_.curvature(hr);
      score = (tl * tl * cr + tr * tr * cl) / (cl * cr);
    } else {
      const double nl = blend_rows(hl, rows_per_hessian_);
      const double wl = bounds_.confine(rule_.output(gl, hl, nl, output_));
      const double wr = bounds_.confine(rule_.output(gr, hr, count_ - nl, output_));
      score = rule_.score(gl, hl, wl) + rule_.score(gr, hr, wr);
      score = direction_ * (wl - wr) > 0 ? -kInfinity : score;
    }
    const Sums right = node_ - left;
    const std::int64_t short_of_a_limit =
        (left.count - limits_.min_count) | (right.count - limits_.min_count) |
        (left.hessian - limits_.min_hessian) | (right.hessian - limits_.min_hessian);
    double gain = score - shift_;
    gain = gain > limits_.min_gain ? gain : 0;
    gain = gain < kInfinity ? gain : 0;
    return short_of_a_limit < 0 ? 0 : gain;
  }

  double of_score(double score) const { return score - shift_; }

  // The score that a candidate needs to gain more than `best`, less a margin for rounding.
  SILVIC_ANYWHERE double bar(double best) const {
    if (!(rule_.curvature(hessian_) < 1e100)) return -1;  // could_clear might overflow
    return best + shift_ - 1e-12 * (best + std::abs(shift_));
  }

  // Whether unconstrained outputs score above the bar; no others can score more. Needs no division.
  SILVIC_LOOP bool could_clear(double bar, std::int64_t left_gradient,
                               std::int64_t left_hessian) const {
    const double gl = as_double(left_gradient);
    const double hl = as_double(left_hessian);
    const double gr = gradient_ - gl;
    const double cl = rule_.curvature(hl);
    const double cr = rule_.curvature(hessian_ - hl);
    return gl * gl * cr > (bar * cr - gr * gr) * cl;
  }

  SILVIC_ANYWHERE double of(Sums left) const {
    return is_plain() ? of<true>(left) : of<false>(left);
  }

 private:
  LeafRule rule_;
  SplitLimits limits_;
  Sums node_;
  double gradient_;
  double hessian_;
  double count_;
  double rows_per_hessian_;
  double output_;
  Bounds bounds_;
  double direction_ = 0;
  double shift_;
};

}  // namespace silvic
