// The order in which SHAP values visit each tree's edges, and all about an edge that is the same
// for every row. contributions.hpp explains z and the points.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "model/ensemble.hpp"
#include "numeric/quadrature.hpp"

namespace silvic::shapley {

// The step from a branch to a child at `depth`. The root has depth 0.
struct Edge {
  const Condition* condition;
  std::uint32_t slot;
  std::uint32_t depth;
  std::uint32_t earlier;  // the depth of the last edge above on this feature, or 0
  std::uint32_t place;    // of this feature among the path's distinct ones, in order of first use
  std::uint32_t n_features;  // distinct ones on the path, down to this edge
  bool is_left;
  double share;  // of the branch's training rows
  double z_before;
  double value;  // the leaf's, or 1 if the child is a branch

  double z() const { return z_before * share; }
};

// A depth-first walk, in which each edge is taken down and later up.
struct Tour {
  struct Move {
    std::uint32_t edge;
    bool is_down;
  };

  std::vector<Edge> edges;
  std::vector<Move> moves;
  std::size_t depth = 0;
  std::size_t most_features = 0;  // distinct ones on one path
  std::span<const QuadraturePoint> points;
};

// A tour of each tree of one output. Refuses trees that are too deep for a thread's memory.
struct Plan {
  Plan(const Ensemble& model, std::size_t output);

  Ensemble trees;  // which the tours refer to
  std::vector<std::uint32_t> used;
  double mean;
  std::map<std::size_t, std::vector<QuadraturePoint>> rules;
  std::vector<Tour> tours;
  std::size_t n_products = 0;
  std::size_t depth = 0;
};

}  // namespace silvic::shapley
