#include "engine/cuda/cuda_engine.hpp"

#include <algorithm>
#include <utility>

#include "engine/cuda/cuda.hpp"
#include "numeric/require.hpp"

namespace silvic::cuda {
namespace {

// Returns how many histograms may be kept. They take only part of the free memory, since the search
// and the validation rows need some too.
std::size_t count_affordable(const Gpu& gpu, std::size_t n_cells) {
  return gpu.free_bytes() / 3 / std::max<std::size_t>(n_cells * sizeof(Sums), 1);
}

}  // namespace

CudaEngine::CudaEngine(const Dataset& data, Objective& objective, TreeParams params,
                       const Context& context, const GpuOptions& options)
    : data_(data),
      objective_(objective),
      params_(std::move(params)),
      context_(context),
      gpu_(options.stand_in),
      rows_(gpu_, data, objective.n_outputs(), context.threads),
      gradients_(gpu_, data, objective, params_, rows_.scores(), context),
      histograms_(gpu_, data, rows_.bins(), options.wanted_blocks),
      search_(gpu_, data.layout(), rows_.bins()),
      cache_(count_affordable(gpu_, rows_.bins().n_cells()),
             [this] { return std::make_unique<BinTotals>(gpu_, rows_.bins().n_cells()); }),
      forks_(gpu_),
      sides_(gpu_),
      leaf_values_(gpu_) {
  require(objective.n_rows() == data.n_rows(), "the targets and the data differ in length");
  if (!data.is_whole()) throw DeviceError("CUDA cannot share a fit with other workers");
  if (!objective.refit(0)) return;
  bag_ = std::make_unique<Bag>(data, objective.targets().y, params_, context.threads);
  residuals_ = std::make_unique<NodeResiduals>(objective, context);
}

void CudaEngine::start_iteration(std::int64_t iteration, const Scores& scores) {
  if (!std::exchange(has_scores_, true)) rows_.upload(scores);
  gradients_.start_iteration(iteration, scores);
}

GradientSummary CudaEngine::differentiate(TreeKey key, const Scores& scores, double unit,
                                          Chances /*chances*/) {
  key_ = key;
  scores_ = scores;
  return gradients_.compute(key, scores, unit);
}

Sums CudaEngine::start_search(const SearchPlan& plan) {
  const Sums sums = gradients_.draw(plan, histograms_.root_entries());
  histograms_.start_tree(plan.quantization.precision, sums.count);
  search_.start_tree(plan);
  root_ = cache_.start_tree(plan.quantization.precision, sums.count);
  return sums;
}

std::vector<Split> CudaEngine::search(std::span<Child> children) {
  histograms_.build(children);
  std::vector<Split> found = search_.find(children);
  return cache_.settle(children, found);
}

Split CudaEngine::search_root(const NodeState& root) {
  root_.state = &root;
  return std::move(search({&root_, 1}).front());
}

BatchLimits CudaEngine::batch_limits(std::size_t n_splits_left) const {
  return {n_splits_left, std::clamp<std::size_t>(cache_.capacity() / 4, 1, 256)};
}

std::vector<Split> CudaEngine::expand(std::span<const Expansion> batch, std::size_t n_splits_left) {
  std::vector<Child> children = cache_.plan(batch, n_splits_left);
  histograms_.divide(batch, children);
  return search(children);
}

// All rows of a node go to the first of its leaf ids.
void CudaEngine::describe_tree(const GrownTree& grown) {
  std::vector<std::int32_t> child_of_node(grown.n_nodes());
  for (std::size_t leaf = grown.node_of_leaf.size(); leaf-- > 0;)
    child_of_node[grown.node_of_leaf[leaf]] = ~static_cast<std::int32_t>(leaf);
  for (std::size_t k = 0; k < grown.branches.size(); ++k)
    child_of_node[grown.branches[k].node] = static_cast<std::int32_t>(k);
  std::vector<Fork> forks;
  std::vector<std::uint8_t> sides;
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const Split& split = grown.branches[k].split;
    forks.push_back(
        {split.feature, sides.size(), child_of_node[2 * k + 1], child_of_node[2 * k + 2]});
    split.append_sides(data_.layout().features[split.feature], sides);
  }
  route_.root = child_of_node[0];
  route_.forks = forks_.assign(forks);
  route_.sides = sides_.assign(sides);
}

LeafSums CudaEngine::sum_by_leaf(const GrownTree& grown) {
  describe_tree(grown);
  rows_.route(route_);
  LeafSums sums = gradients_.sum_by_leaf(rows_.leaves().get(), grown.node_of_leaf.size());

  // A node has the rows that the search saw there, and no others unless that was a sample.
  std::vector<std::int64_t> counts(grown.n_nodes());
  for (std::size_t leaf = 0; leaf < sums.of_leaf.size(); ++leaf)
    counts[grown.node_of_leaf[leaf]] += sums.of_leaf[leaf].count;
  bool agree = true;
  for (std::size_t k = grown.branches.size(); k-- > 0;) {
    const std::int64_t excess = counts[2 * k + 1] - grown.branches[k].split.left.count;
    agree &= grown.is_from_sample ? excess >= 0 : excess == 0;
    counts[grown.branches[k].node] = counts[2 * k + 1] + counts[2 * k + 2];
  }
  if (!agree || counts[0] != gradients_.n_in_bag().value_or(counts[0]))
    throw DeviceError("the leaves from the GPU do not add up to their nodes' totals");
  return sums;
}

std::vector<double> CudaEngine::locate(const GrownTree& grown, std::span<const std::size_t> nodes) {
  const std::vector<LeafId> leaves = rows_.leaves().read(data_.n_rows());
  const Flags in_bag = data_.layout().features.empty() ? Flags{} : bag_->at(key_.iteration);
  residuals_->collect(grown, {std::span(leaves), in_bag}, key_.output, scores_);
  return residuals_->locate(nodes);
}

void CudaEngine::add_to_scores(std::span<const double> value_of_leaf) {
  const Remote<const double> values = leaf_values_.assign(value_of_leaf);
  rows_.add(key_.output, values);
  if (!objective_.formula()) rows_.download(key_.output, scores_);
  if (!validation_) return;
  validation_->route(route_);
  validation_->add(key_.output, values);
}

void CudaEngine::fetch(const Scores& out) const {
  objective_.check(out);
  for (std::size_t k = 0; k < out.n_outputs && has_scores_; ++k) rows_.download(k, out);
}

void CudaEngine::watch(const Dataset& validation, const Scores& scores,
                       const Objective& of_validation, const Objective& of_training) {
  of_validation.check(scores);
  require(losses_.empty() && of_validation.formula() && of_training.formula() &&
              validation.n_rows() == scores.n_rows && of_training.n_rows() == data_.n_rows() &&
              scores.n_outputs == objective_.n_outputs() &&
              of_training.n_outputs() == scores.n_outputs,
          "these rows or objectives cannot be watched");
  ScoredRows& rows = validation_.emplace(gpu_, validation, scores.n_outputs, context_.threads);
  rows.upload(scores);
  losses_.emplace_back(gpu_, of_validation, rows.scores(), context_);
  losses_.emplace_back(gpu_, of_training, rows_.scores(), context_);
}

std::array<double, 2> CudaEngine::mean_losses() {
  require(losses_.size() == 2 && has_scores_, "no loss is being watched");
  return {losses_[0].mean(), losses_[1].mean()};
}

std::unique_ptr<Engine> make_engine(const Dataset& data, Objective& objective,
                                    const TreeParams& params, const Context& context,
                                    const GpuOptions& options) {
  return std::make_unique<CudaEngine>(data, objective, params, context, options);
}

}  // namespace silvic::cuda
