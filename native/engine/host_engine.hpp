// The engine whose per-row state is in this process's memory. A back end, on the CPU or through
// Metal, builds its histograms and keeps its rows in order.
#pragma once

#include <memory>

#include "engine/gradients.hpp"
#include "engine/leaf_search.hpp"
#include "engine/linear_leaf_rows.hpp"
#include "engine/node_residuals.hpp"
#include "learner/engine.hpp"
#include "learner/sampling.hpp"

namespace silvic {

class HostEngine final : public Engine, private LinearRows, private VectorRows {
 public:
  // Keeps references to the data, the objective and the context's collective.
  HostEngine(const Dataset& data, Objective& objective, const TreeParams& params,
             std::unique_ptr<Backend> backend, const Context& context);

  void start_iteration(std::int64_t iteration, const Scores& scores) override;
  std::vector<Derivatives> pilot(TreeKey key, const Scores& scores) override {
    return gradients_.pilot(key, scores);
  }
  GradientSummary differentiate(TreeKey key, const Scores& scores, double unit,
                                Chances chances) override;
  Sums start_search(const SearchPlan& plan) override;
  Split search_root(const NodeState& root) override { return search_.search_root(root); }
  BatchLimits batch_limits(std::size_t n_splits_left) const override;
  std::vector<Split> expand(std::span<const Expansion> batch, std::size_t n_splits_left) override {
    return search_.expand(batch, n_splits_left);
  }
  LeafSums sum_by_leaf(const GrownTree& grown) override;
  std::vector<double> locate(const GrownTree& grown, std::span<const std::size_t> nodes) override {
    return locate_output(key_.output, grown, nodes);
  }
  void add_to_scores(std::span<const double> value_of_leaf) override;

  LinearRows* linear_rows() override { return this; }
  VectorRows* vector_rows() override { return outputs_ ? this : nullptr; }
  const GpuFacts* used_gpu() const override { return backend_->used_gpu(); }
  std::unique_ptr<Engine> single_threaded_twin() const override;

 private:
  std::vector<LeafMoments> measure(std::vector<std::vector<std::uint32_t>> features,
                                   std::span<const std::size_t> tree_leaves) override {
    return linear_rows_.measure(std::move(features), tree_leaves, places_, gradients_);
  }
  void add_linear_to_scores(const Tree& tree) override {
    linear_rows_.add_to_scores(tree, scores_.of(key_.output));
  }
  std::vector<LeafSums> sum_outputs(const GrownTree& grown) override {
    return outputs_->sum_by_leaf(scores_, places_, grown.node_of_leaf.size());
  }
  std::vector<double> locate_output(std::size_t output, const GrownTree& grown,
                                    std::span<const std::size_t> nodes) override;

  const Dataset& data_;
  Objective& objective_;
  TreeParams params_;
  std::unique_ptr<Backend> backend_;
  Context context_;
  Bag bag_;
  std::unique_ptr<AllOutputs> outputs_;  // for vector leaves
  Gradients gradients_;
  LeafSearch search_;
  LinearLeafRows linear_rows_;
  std::unique_ptr<NodeResiduals> residuals_;  // if the objective refits its nodes

  // The tree under way.
  TreeKey key_;
  Scores scores_{};
  bool is_searched_ = false;
  RowPlaces places_;
};

}  // namespace silvic
