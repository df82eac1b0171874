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
  // How a lane gets its bound: by a walk, by the scores of its few levels, or not at all.
  enum class Kind : std::uint8_t { unused, numerical, few_levels, other };
  std::array<Kind, kLanes> kinds{};
  std::size_t n_level_bins = 0;
  // The bins below `n_up` are added up from the bottom, and those from `first_down` from the top.
  // Sparse features need both, since their bins of zero are empty.
  std::size_t n_up = 0;
  std::size_t first_down = 0;
  bool is_sparse = false;
  std::array<float, 2 * kLanes> cut_bits{};               // by the entries of Peaks
  int least_cut_bits = std::numeric_limits<int>::digits;  // of all its features
  bool has_nan = false;
  std::array<std::uint8_t, kLanes> nan_bins{};  // 0 for none
};

// What the screen found in one panel.
struct PanelBounds {
  Peaks peaks;
  // For each lane, no less than the children's score at any of its cuts; see SplitGain::bar.
  std::array<double, kLanes> scores{};
};

class Screen {
 public:
  Screen(const NodeState& state, const LeafRule& rule, const SplitLimits& limits,
         Precision precision);

  void bound(const Cells& panel, const PanelWalk& walk, PanelBounds& out) const;

  // A numerical lane's best thresholds, and a bound on the score of all others.
  struct Shortlist {
    BinRange bins;  // it holds only for a dense feature
    double others;
  };
  Shortlist shortlist(const Peaks& peaks, std::size_t lane) const;

 private:
  void sweep(const Cells& panel, const PanelWalk& walk, Peaks& peaks) const;

  ScreenTerms terms_;
  double base_ = kInfinity;
  double factor_ = 0;
};

}  // namespace silvic
