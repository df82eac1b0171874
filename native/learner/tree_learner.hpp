// One tree: scores -> gradients -> a sample of integers -> a structure -> its outputs -> scores.
#pragma once

#include "data/dataset.hpp"
#include "learner/engine.hpp"
#include "model/tree.hpp"
#include "objective/units.hpp"

namespace silvic {

// What all trees of a fit share.
struct Fit {
  const Dataset& data;
  const Objective& objective;
  TreeParams params;
  std::vector<Units> units;          // by output
  std::vector<double> spreads = {};  // by column, for linear leaves; 0 for one they leave out
};

Fit make_fit(const Dataset& data, const Objective& objective, TreeParams params,
             std::vector<Units> units, Collective& shards);

// Adds the tree to the scores of `output`, and reads no others. `sample_advice` is that of the
// output's last tree, or 0.
Tree learn_tree(const Fit& fit, Engine& engine, std::int64_t iteration, std::size_t output,
                double sample_advice, const Scores& scores);
// The same for one tree of all outputs.
Tree learn_vector_tree(const Fit& fit, Engine& engine, std::int64_t iteration, double sample_advice,
                       const Scores& scores);

}  // namespace silvic
