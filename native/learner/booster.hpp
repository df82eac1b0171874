// One boosting iteration: scores -> gradients -> integers -> a tree for each output -> scores.
//
// It keeps no trees and no state between iterations apart from the caller's scores, so a fit can
// resume from any finished iteration with the same result.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "learner/gradients.hpp"
#include "learner/histogram_cache.hpp"
#include "learner/node_residuals.hpp"
#include "learner/sampling.hpp"
#include "model/model.hpp"

namespace silvic {

class Booster {
 public:
  // Keeps references to the data, the objective and the context's collective.
  Booster(const Dataset& data, Objective& objective, const TreeParams& params,
          std::unique_ptr<Backend> backend, const Context& context);
  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;

  // Adds the new trees' outputs to `scores`, and returns them as a model without intercept.
  Model grow(std::int64_t iteration, const Scores& scores);

  bool has_used_gpu() const { return backend_->has_used_gpu(); }

 private:
  Tree grow_tree(std::int64_t iteration, std::size_t output, const Scores& scores);

  const Dataset& data_;
  Objective& objective_;
  TreeParams params_;
  std::unique_ptr<Backend> backend_;
  Context context_;
  Gradients gradients_;
  Bag bag_;
  HistogramCache cache_;
  std::unique_ptr<NodeResiduals> residuals_;  // if the objective refits its nodes
};

}  // namespace silvic
