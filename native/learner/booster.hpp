// One boosting iteration: a tree for each output, one after another or side by side.
//
// It keeps no trees and no state between iterations apart from the caller's scores, so a fit can
// resume from any finished iteration with the same result.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "learner/sampling.hpp"
#include "learner/tree_learner.hpp"
#include "model/ensemble.hpp"

namespace silvic {

class Booster {
 public:
  // Keeps references to the data, the objective and the context's collective.
  Booster(const Dataset& data, Objective& objective, std::vector<Units> units,
          const TreeParams& params, std::unique_ptr<Backend> backend, const Context& context);
  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;

  // Adds the new trees' outputs to `scores`, and returns them as a model without intercept.
  Ensemble grow(std::int64_t iteration, const Scores& scores);

  bool has_used_gpu() const { return shared_.backend().has_used_gpu(); }

 private:
  std::size_t n_columns_;
  Objective& objective_;
  std::vector<Units> units_;  // by output
  TreeParams params_;
  Context context_;
  Bag bag_;
  TreeLearner shared_;                                   // uses all threads
  std::vector<std::unique_ptr<TreeLearner>> by_thread_;  // if that pays
};

}  // namespace silvic
