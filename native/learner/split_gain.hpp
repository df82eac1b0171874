// The gain of one candidate split of one node. Free of branches, so that scans vectorize.
#pragma once

#include <algorithm>
#include <cmath>

#include "learner/quantization.hpp"
#include "learner/split.hpp"

namespace silvic {

// The least size of a child, in one tree's integer units.
struct ChildSize {
  ChildSize(LeafSize size, Scales scales)
      : count(std::max<std::int64_t>(size.rows, 1)),
        hessian(
            static_cast<std::int64_t>(clamp(std::ceil(size.weight * scales.hessian), 1, 0x1p60))) {}

  SILVIC_LOOP bool is_reached_by(Sums sums) const {
    return sums.count >= count && sums.hessian >= hessian;
  }
  // Negative if either child is too small.
  SILVIC_LOOP std::int64_t margin(Sums left, Sums right) const {
    return (left.count - count) | (right.count - count) | (left.hessian - hessian) |
           (right.hessian - hessian);
  }

  std::int64_t count;
  std::int64_t hessian;  // at least 1
};

// The limits on a split, in one tree's integer units.
//
// A split is "strong" if the gradient on one side differs from that side's share of the node's by
// more than `strong_excess`. It needs only the least size on each side, and any other the usual
// one.
struct SplitLimits {
  SplitLimits(const Penalties& penalties, const Quantization& quantization)
      : least(penalties.least_leaf(), quantization.scales),
        usual(penalties.usual_leaf(), quantization.scales),
        largest_gradient(as_double(quantization.precision.largest_gradient())),
        min_gain(quantization.scales.scaled_gain(penalties.least_gain())),
        trusts_one_row(penalties.trusts_one_row()) {}

  // At the root, one row with nearly the largest gradient is enough. A tree has many smaller nodes,
  // where chance has more tries, so there it takes more rows the more cuts a feature has.
  SILVIC_ANYWHERE double strong_excess(double node_share, int cut_bits) const {
    const double doubt = trusts_one_row ? clamp(4 * (1 - node_share), 0, 1) : 1;
    return largest_gradient * (0.8 + 0.5 * cut_bits * doubt);
  }

  bool allow_split(Sums sums) const {
    return sums.count / 2 >= least.count && sums.hessian / 2 >= least.hessian;
  }

  ChildSize least;
  ChildSize usual;
  double largest_gradient;  // of one row
  double min_gain;
  bool trusts_one_row;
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
        mean_(gradient_ / hessian_),
        share_(node.share),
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

  // For splits of a feature with this many bits of cuts, or of a set of this many levels.
  SILVIC_ANYWHERE SplitGain for_cuts(int cut_bits, std::size_t n_levels = 1) const {
    SplitGain gain = *this;
    gain.strong_ =
        limits_.strong_excess(share_, cut_bits) * std::sqrt(static_cast<double>(n_levels));
    return gain;
  }

  SILVIC_LOOP double excess(Sums side) const {
    return as_double(side.gradient) - as_double(side.hessian) * mean_;
  }
  SILVIC_LOOP double strong_excess() const { return strong_; }
  SILVIC_LOOP bool is_strong(Sums side, std::size_t n_levels = 1) const {
    return std::abs(excess(side)) > strong_ * std::sqrt(static_cast<double>(n_levels));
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
    const std::int64_t usual = limits_.usual.margin(left, right);
    const std::int64_t short_of_a_limit =
        limits_.least.margin(left, right) | (is_strong(left) ? 0 : usual);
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
  double mean_;
  double share_;
  double strong_ = kInfinity;
  double output_;
  Bounds bounds_;
  double direction_ = 0;
  double shift_;
};

}  // namespace silvic
