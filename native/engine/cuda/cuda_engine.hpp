// The engine for NVIDIA GPUs, where the bins, the scores and all work on rows and bins stay.
//
// Splits and leaves' sums come back. A loss without a Formula, which includes those that refit
// their nodes, goes through the host: there each tree's scores come back too.
#pragma once

#include <optional>

#include "engine/cuda/resident_gradients.hpp"
#include "engine/cuda/resident_search.hpp"
#include "engine/node_residuals.hpp"

namespace silvic::cuda {

// Throws DeviceError, after which it must not be used again.
class CudaEngine final : public Engine, private KeptScores {
 public:
  // Keeps references to the data, the objective and the context's collective.
  CudaEngine(const Dataset& data, Objective& objective, TreeParams params, const Context& context,
             const GpuOptions& options);

  void start_iteration(std::int64_t iteration, const Scores& scores) override;
  std::vector<Derivatives> pilot(TreeKey key, const Scores& scores) override {
    return gradients_.pilot(key, scores);
  }
  GradientSummary differentiate(TreeKey key, const Scores& scores, double unit,
                                Chances chances) override;
  Sums start_search(const SearchPlan& plan) override;
  Split search_root(const NodeState& root) override;
  BatchLimits batch_limits(std::size_t n_splits_left) const override;
  std::vector<Split> expand(std::span<const Expansion> batch, std::size_t n_splits_left) override;
  LeafSums sum_by_leaf(const GrownTree& grown) override;
  std::vector<double> locate(const GrownTree& grown, std::span<const std::size_t> nodes) override;
  void add_to_scores(std::span<const double> value_of_leaf) override;

  KeptScores* kept_scores() override { return objective_.formula() ? this : nullptr; }
  const GpuFacts* used_gpu() const override { return &gpu_.facts(); }
  std::unique_ptr<Engine> single_threaded_twin() const override { return nullptr; }

 private:
  void fetch(const Scores& out) const override;
  void watch(const Dataset& validation, const Scores& scores, const Objective& of_validation,
             const Objective& of_training) override;
  std::array<double, 2> mean_losses() override;

  std::vector<Split> search(std::span<Child> children);
  void describe_tree(const GrownTree& grown);

  const Dataset& data_;
  Objective& objective_;
  TreeParams params_;
  Context context_;
  Gpu gpu_;
  ScoredRows rows_;
  ResidentGradients gradients_;
  ResidentHistograms histograms_;
  ResidentSearch search_;
  HistogramCache<BinTotals> cache_;
  Array<Fork> forks_;
  Array<std::uint8_t> sides_;
  Array<double> leaf_values_;
  bool has_scores_ = false;

  // If the objective refits its nodes.
  std::unique_ptr<Bag> bag_;
  std::unique_ptr<NodeResiduals> residuals_;
  // Set by `watch`, for a fit that has validation rows.
  std::optional<ScoredRows> validation_;
  std::vector<ResidentLoss> losses_;

  // The tree under way.
  TreeKey key_;
  Scores scores_;
  Child root_;
  RouteRows route_;
};

}  // namespace silvic::cuda
