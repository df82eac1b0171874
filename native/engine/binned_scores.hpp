// Adds new trees to the scores of rows that have been binned like the training rows. That is far
// quicker than reading their values again for every tree.
#pragma once

#include <span>

#include "data/dataset.hpp"
#include "model/ensemble.hpp"

namespace silvic {

// The trees were grown on these bins, and have no linear leaves.
void add_binned_scores(const Dataset& data, const Ensemble& model, const Scores& scores,
                       Threads threads);

template <class Leaf>
void add_leaf_values(std::span<const Leaf> leaves, const double* __restrict values,
                     double* __restrict scores) {
  const std::size_t n = leaves.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) scores[i] += values[leaves[i]];
}

}  // namespace silvic
