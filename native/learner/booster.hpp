// One boosting iteration: a tree for each output, one after another or side by side, or one tree
// with vector leaves.
//
// It keeps no state between iterations: the caller has the last trees, and has the scores or can
// fetch them. So a fit can resume from any finished iteration with the same result.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "learner/tree_learner.hpp"
#include "model/ensemble.hpp"

namespace silvic {

class Booster {
 public:
  // The engine is for the fit's data, objective and parameters.
  Booster(Fit fit, std::unique_ptr<Engine> engine, Threads threads);

  // Adds the new trees' outputs to `scores`, or to the kept scores, which start as their copy.
  // Returns the trees as a model without intercept. `earlier` ends with the iteration before,
  // unless this is the first.
  Ensemble grow(std::int64_t iteration, const Ensemble& earlier, const Scores& scores);

  // The mean share of the rows that the trees after `earlier` search.
  double next_share(const Ensemble& earlier) const;

  KeptScores* kept_scores() { return shared_->kept_scores(); }
  const GpuFacts* used_gpu() const { return shared_->used_gpu(); }

 private:
  Fit fit_;
  Threads threads_;
  std::unique_ptr<Engine> shared_;                  // uses all threads
  std::vector<std::unique_ptr<Engine>> by_thread_;  // if that pays
};

}  // namespace silvic
