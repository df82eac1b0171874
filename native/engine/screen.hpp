// A quick upper bound on what each feature of a panel can score in one node.
//
// It ignores the constraints and works in single precision, with a margin for every rounding. So it
// only spares the exact search the features that cannot win, and never changes a split.
#pragma once

#include <array>

#include "backend/histogram.hpp"
#include "engine/screen_kernel.hpp"
#include "learner/feature_rule.hpp"

namespace silvic {

// Which ways a panel's thresholds have to be walked.
struct PanelWalk {
  PanelWalk(const Layout& layout, const PanelUse& use);

  std::size_t width = 0;    // all lanes
  std::size_t n_lanes = 0;  // up to the last numerical one
  std::array<bool, kLanes> is_numerical{};
  // The bins below `n_up` are added up from the bottom, and those from `first_down` from the top.
  // Sparse features need both, since their bins of zero are empty.
  std::size_t n_up = 0;
  std::size_t first_down = 0;
  int cut_bits = std::numeric_limits<int>::digits;  // the least of the lanes'
  bool has_nan = false;
  std::array<std::uint8_t, kLanes> nan_bins{};  // 0 for none
};

class Screen {
 public:
  Screen(const NodeState& state, const LeafRule& rule, const SplitLimits& limits,
         Precision precision);

  // For each lane, no less than the children's score at any of its thresholds; see SplitGain::bar.
  std::array<double, kLanes> bounds(const Cells& panel, const PanelWalk& walk) const;

 private:
  ScreenTerms terms_;
  // ScreenTerms::strong is the first plus the second for each of a feature's cut bits.
  double strong_ = 0;
  double strong_per_bit_ = 0;
  double base_ = kInfinity;
  double factor_ = 0;
};

}  // namespace silvic
