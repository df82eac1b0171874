// Adds new trees to the scores of rows that have been binned like the training rows. That is far
// quicker than reading their values again for every tree.
#pragma once

#include <span>

#include "data/dataset.hpp"
#include "model/ensemble.hpp"
#include "numeric/isa.hpp"

namespace silvic {

// The trees were grown on these bins, and have no linear leaves.
void add_binned_scores(const Dataset& data, const Ensemble& model, const Scores& scores,
                       Threads threads);

template <class Leaf>
void add_leaf_values(std::span<const Leaf> leaves, const double* __restrict values,
                     double* __restrict scores) {
  // Two rows share a load and a store of their scores.
  using Pair = VectorOf<double, 16>::InMemory;
  const std::size_t n_pairs = leaves.size() / 2;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n_pairs; ++i)
    reinterpret_cast<Pair*>(scores)[i] += Pair{values[leaves[2 * i]], values[leaves[2 * i + 1]]};
  if (leaves.size() % 2 != 0) scores[2 * n_pairs] += values[leaves.back()];
}

// For the rows from `first` on. `values` has those of all leaves for one output after another.
template <class Leaf>
void add_leaf_values(std::span<const Leaf> leaves, std::span<const double> values,
                     const Scores& scores, std::size_t first) {
  for (std::size_t k = 0; k < scores.n_outputs; ++k)
    add_leaf_values(leaves, &values[k * (values.size() / scores.n_outputs)], scores.of(k) + first);
}

}  // namespace silvic
