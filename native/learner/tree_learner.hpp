// One tree: scores -> gradients -> integers -> a structure -> its outputs -> scores.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "learner/gradients.hpp"
#include "learner/histogram_cache.hpp"
#include "learner/node_residuals.hpp"
#include "model/tree.hpp"

namespace silvic {

// Holds the memory that a tree needs, and nothing that one tree passes on to the next.
class TreeLearner {
 public:
  // Keeps references to the data, the objective and the context's collective.
  TreeLearner(const Dataset& data, Objective& objective, TreeParams params,
              std::unique_ptr<Backend> backend, const Context& context);

  // Adds the tree to the scores of `output`, and reads no others. See TreeSetup for `in_bag`.
  Tree learn(std::int64_t iteration, std::size_t output, Units units,
             std::span<const std::uint8_t> in_bag, const Scores& scores);

  const Backend& backend() const { return *backend_; }

 private:
  const Dataset& data_;
  TreeParams params_;
  std::unique_ptr<Backend> backend_;
  Context context_;
  Gradients gradients_;
  HistogramCache cache_;
  std::unique_ptr<NodeResiduals> residuals_;  // if the objective refits its nodes
};

}  // namespace silvic
