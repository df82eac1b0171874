// What the limits and penalties that may be "auto" come to for one output. docs/algorithm.md states
// the rules, and benchmarks/robustness.py measures them.
#pragma once

#include <cstdint>

#include "data/bin_mapper.hpp"
#include "learner/params.hpp"
#include "objective/units.hpp"

namespace silvic {

// The least size of a leaf.
struct LeafSize {
  std::int64_t rows = 0;
  double weight = 0;  // its sum of Hessians
};

// What keeps the search on one categorical feature from fitting noise.
struct LevelLimits {
  bool one_against_rest = true;     // if so, the others don't apply
  double min_rows = 0;              // of a level in the node
  double prior = 0;                 // added to a level's Hessian when levels are ordered
  double l2 = 0;                    // added to reg_lambda for a set of levels
  double l2_of_one = 0;             // the same for a single level
  std::int64_t min_group_rows = 0;  // on each side, and between two candidates
  // Whether strong evidence lifts min_rows, and min_group_rows.
  bool lifts_rows = false;
  bool lifts_group = false;

  SILVIC_ANYWHERE double l2_for(std::size_t n_levels) const {
    return n_levels == 1 ? l2_of_one : l2;
  }
};

class Penalties {
 public:
  // Keeps a reference to the parameters. The limits on levels' rows are for a search on `share` of
  // the rows. For `noise`, see Objective::noise.
  Penalties(const TreeParams& params, Units units, double share = 1, double noise = 0)
      : params_(params), units_(units), share_(share), noise_(noise) {}

  // Every leaf has the first size. It needs the second too, unless its split is strong.
  LeafSize least_leaf() const;
  LeafSize usual_leaf() const;
  double least_gain() const;
  // Not with a refitted loss, where many rows have the largest gradient however near their targets
  // are.
  bool trusts_one_row() const { return !units_.refit; }
  double reg_lambda() const;
  // `noise` is the variance that a leaf's best plane leaves, as a share of that in the whole tree.
  double linear_lambda(double noise) const;
  // Infinite for no limit.
  double max_step() const;
  LevelLimits of_levels(const BinMapper& mapper) const;

 private:
  const TreeParams& params_;
  Units units_;
  double share_;
  double noise_;
};

// The parameters for the values of vector leaves, whose first steps are short with many classes.
TreeParams with_early_steps(TreeParams params, const Units& units, std::int64_t iteration);

}  // namespace silvic
