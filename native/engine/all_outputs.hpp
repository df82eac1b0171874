// The passes over rows x outputs that a tree with vector leaves needs. Each asks the objective for
// one block's derivatives at a time.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "learner/engine.hpp"

namespace silvic {

// One entry a row. Empty `leaf` puts all rows in leaf 0, and empty `in_bag` puts all in the bag.
struct RowPlaces {
  RowLeaves leaf;
  std::span<const std::uint8_t> in_bag;
};

class AllOutputs {
 public:
  static constexpr std::size_t kMostRows = 512;

  AllOutputs(const Dataset& data, Objective& objective, const Context& context);

  void start_tree();
  // Writes the mixture's derivatives, with the weights, for at most kMostRows rows from `first` on.
  // `hessians` may be empty if all are 1. Threads may call it at the same time.
  void mix(std::span<const double> shares, const Scores& scores, std::size_t first,
           std::span<double> gradients, std::span<double> hessians) const;
  // For each output. All rows must have been mixed since the tree's start.
  std::vector<LeafSums> sum_by_leaf(const Scores& scores, RowPlaces places,
                                    std::size_t n_leaves) const;

 private:
  const Dataset& data_;
  const Objective& objective_;
  Context context_;
  std::shared_ptr<void> kept_;  // see Objective::keep_derivatives
  // For each output, the magnitude_bits of its largest gradient and Hessian so far.
  mutable std::vector<std::atomic<std::int64_t>> largest_;
};

}  // namespace silvic
