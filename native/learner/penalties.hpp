// What the limits and penalties that may be "auto" come to for one output. docs/algorithm.md states
// the rules, and benchmarks/robustness.py measures them.
#pragma once

#include <cstdint>

#include "data/bin_mapper.hpp"
#include "learner/params.hpp"
#include "objective/units.hpp"

namespace silvic {

// What keeps the search on one categorical feature from fitting noise.
struct LevelLimits {
  bool one_against_rest = true;     // if so, the others don't apply
  double min_rows = 0;              // of a level in the node, or it stays with the missing values
  double prior = 0;                 // added to a level's Hessian when levels are ordered
  double l2 = 0;                    // added to reg_lambda
  std::int64_t min_group_rows = 0;  // on each side, and between two candidates
};

class Penalties {
 public:
  // Keeps a reference to the parameters. The limits on levels' rows are for a search on `share` of
  // the rows.
  Penalties(const TreeParams& params, Units units, double share = 1)
      : params_(params), units_(units), share_(share) {}

  double min_child_weight() const;
  double reg_lambda() const;
  double linear_lambda() const;
  // Infinite for no limit.
  double max_step() const;
  LevelLimits of_levels(const BinMapper& mapper) const;

 private:
  const TreeParams& params_;
  Units units_;
  double share_;
};

}  // namespace silvic
