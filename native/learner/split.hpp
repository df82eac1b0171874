// What the search is given about a node, and the split that it finds.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/histogram.hpp"
#include "data/bin_mapper.hpp"
#include "learner/constraints.hpp"
#include "numeric/draws.hpp"

namespace silvic {

struct NodeState {
  Sums sums;
  double output = 0;  // after smoothing, in the units of LeafRule
  Draws draws;        // keyed by the path from the root, not by when the node was made
  Bounds bounds;
  OpenGroups groups;
};

struct Split {
  double gain = 0;  // positive for any real split, in the units of LeafRule
  std::size_t feature = 0;
  Sums left;
  double extra_l2 = 0;  // cat_l2, where it applies to the children's outputs

  // Numerical: the last bin that goes left, and the side of the NaN bin.
  Bin threshold = 0;
  bool missing_left = false;
  // Categorical: the bins that go left.
  std::vector<Bin> levels;

  bool exists() const { return gain > 0; }
};

}  // namespace silvic
