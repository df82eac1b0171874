// What the path to a node allows it: a range of outputs, and the features to split on.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/layout.hpp"
#include "learner/params.hpp"
#include "numeric/math.hpp"

namespace silvic {

// 1 if outputs may only rise with the feature, -1 if they may only fall, else 0.
inline int direction_of(const Feature& feature, const TreeParams& params) {
  return params.monotone_constraints.empty() ? 0 : params.monotone_constraints[feature.source];
}

// A monotone split divides its node's range midway between the children's outputs. So no leaf
// under one child can ever pass a leaf under the other.
struct Bounds {
  double low = -kInfinity;
  double high = kInfinity;

  SILVIC_ANYWHERE bool is_open() const { return low == -kInfinity && high == kInfinity; }
  SILVIC_ANYWHERE double confine(double output) const { return clamp(output, low, high); }

  // The left child's and the right child's.
  std::array<Bounds, 2> divide(int direction, double left, double right) const {
    const double middle = (left + right) / 2;
    if (direction > 0) return {{{low, middle}, {middle, high}}};
    if (direction < 0) return {{{middle, high}, {low, middle}}};
    return {*this, *this};
  }
};

// The interaction groups that hold every feature on the path to a node.
class OpenGroups {
 public:
  OpenGroups() = default;
  // The root's.
  explicit OpenGroups(const TreeParams& params);

  OpenGroups after_split_on(const Feature& feature) const;
  // Those of `features`, which are positions in the layout, that some open group holds.
  std::vector<std::size_t> filter(std::span<const std::size_t> features,
                                  const Layout& layout) const;

 private:
  std::vector<std::span<const std::size_t>> groups_;
};

}  // namespace silvic
