// What the search is given about a node, and the split that it finds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "backend/sums.hpp"
#include "learner/constraints.hpp"
#include "numeric/draws.hpp"

namespace silvic {

struct NodeState {
  Sums sums;
  double output = 0;  // after smoothing, in the units of LeafRule
  Draws draws;        // keyed by the path from the root, not by when the node was made
  Bounds bounds;
  OpenGroups groups;
  double share = 1;  // of the root's rows
};

// The best way that a search has found to divide a node on one feature.
struct Cut {
  double gain = 0;  // positive for any real split, in the units of LeafRule
  Sums left;
  double extra_l2 = 0;  // cat_l2, where it applies to the children's outputs

  // Numerical: the last bin that goes left, and the side of the NaN bin.
  Bin threshold = 0;
  bool missing_left = false;
  // Categorical: where in its working memory the search has left the levels that go left.
  std::uint32_t first_level = 0;
  std::uint32_t n_levels = 0;
};

struct Split : Cut {
  std::size_t feature = 0;
  std::vector<Bin> levels;  // the bins that go left, if the feature is categorical

  bool exists() const { return gain > 0; }
  // For each of the feature's bins, 1 if it goes left and otherwise 0.
  void append_sides(const Feature& own, std::vector<std::uint8_t>& to) const {
    to.resize(to.size() + own.n_bins);
    const std::span sides = std::span(to).last(own.n_bins);
    if (own.mapper.is_categorical()) {
      for (const Bin bin : levels) sides[bin] = 1;
    } else {
      std::fill_n(sides.begin(), threshold + 1, 1);
      if (own.mapper.has_nan_bin()) sides.back() = missing_left ? 1 : 0;
    }
  }
};

}  // namespace silvic
