// One tree's gradients and Hessians on the GPU, and the passes over all rows that use them.
#pragma once

#include <optional>

#include "engine/cuda/scored_rows.hpp"

namespace silvic::cuda {

// See Engine for the methods. If the objective has no formula, the host computes the derivatives,
// from scores that must be up to date.
class ResidentGradients {
 public:
  ResidentGradients(Gpu& gpu, const Dataset& data, Objective& objective, const TreeParams& params,
                    Remote<double> scores, const Context& context);

  void start_iteration(std::int64_t iteration, const Scores& scores);
  std::vector<Derivatives> pilot(TreeKey key, const Scores& scores);
  GradientSummary compute(TreeKey key, const Scores& scores, double unit);
  // Writes the entries of the rows to search, and returns their sums.
  Sums draw(const SearchPlan& plan, Remote<Entry> out);
  LeafSums sum_by_leaf(Remote<const LeafId> leaves, std::size_t n_leaves);
  // Of a bag of only some rows, it is known once they have been drawn.
  std::optional<std::int64_t> n_in_bag() const { return n_in_bag_; }

 private:
  void choose(TreeKey key, const Scores& scores);

  Gpu& gpu_;
  const Dataset& data_;
  Objective& objective_;
  const TreeParams& params_;
  Context context_;
  ResidentLoss loss_;
  Array<Row> ids_;
  Array<Derivatives> derivatives_;
  Array<double> log_denominators_;
  Array<double> given_;
  Buffer<double> given_on_host_;
  Array<Row> pilot_;
  std::optional<std::size_t> n_pilot_rows_;
  Array<std::int64_t> tally_;
  Array<Sums> leaf_sums_;

  // The tree under way.
  RowSource source_;
  bool is_chosen_ = false;
  TreeKey key_;
  BagDraw bag_;
  std::optional<std::int64_t> n_in_bag_;
  Derivatives largest_;
};

}  // namespace silvic::cuda
