// A tree's structure as the search found it, before it has outputs.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/backend.hpp"
#include "learner/split.hpp"

namespace silvic {

// Node 0 is the root, and split k makes nodes 2k + 1 (left) and 2k + 2 (right).
struct GrownTree {
  struct Branch {
    std::size_t node = 0;
    Split split;
    double left_blend_rows = 0;
    int direction = 0;  // of the feature's monotone constraint
  };

  std::size_t n_nodes() const { return 2 * branches.size() + 1; }

  std::vector<Branch> branches;
  // The node that holds each of the engine's leaves. The engine may have divided a leaf ahead of a
  // split that was never taken, and then several of its leaves belong to one node.
  std::vector<std::size_t> node_of_leaf{0};
  bool is_from_sample = false;
};

// A leaf's place in the queue: larger gains first, then lower ids.
struct LeafRank {
  double gain;
  LeafId leaf;

  friend bool operator<(LeafRank a, LeafRank b) {
    return a.gain > b.gain || (a.gain == b.gain && a.leaf < b.leaf);
  }
};

}  // namespace silvic
