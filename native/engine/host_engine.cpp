#include "engine/host_engine.hpp"

#include <algorithm>
#include <utility>

#include "engine/binned_scores.hpp"
#include "numeric/require.hpp"

namespace silvic {

HostEngine::HostEngine(const Dataset& data, Objective& objective, const TreeParams& params,
                       std::unique_ptr<Backend> backend, const Context& context)
    : data_(data),
      objective_(objective),
      params_(params),
      backend_(std::move(backend)),
      context_(context),
      bag_(data, objective.targets().y, params_, context.threads),
      outputs_(params.has_vector_leaves(objective.n_outputs())
                   ? std::make_unique<AllOutputs>(data, objective, context)
                   : nullptr),
      gradients_(data, objective, outputs_.get(), context),
      search_(data, *backend_, params.histogram_bytes, context),
      linear_rows_(data, context) {
  require(objective.n_rows() == data.n_rows(), "the targets and the data differ in length");
  if (objective.refit(0)) residuals_ = std::make_unique<NodeResiduals>(objective, context);
}

void HostEngine::start_iteration(std::int64_t iteration, const Scores& scores) {
  objective_.prepare(scores, iteration, context_);
  if (outputs_) outputs_->start_tree();
}

GradientSummary HostEngine::differentiate(TreeKey key, const Scores& scores, double unit,
                                          Chances chances) {
  key_ = key;
  scores_ = scores;
  is_searched_ = false;
  places_ = {{}, data_.layout().features.empty() ? Flags{} : bag_.at(key.iteration)};
  return gradients_.compute(key, scores, unit, chances, places_.in_bag);
}

Sums HostEngine::start_search(const SearchPlan& plan) {
  is_searched_ = true;
  const Flags drawn = gradients_.round(plan.quantization.scales, backend_->gradients());
  return search_.start(plan, plan.chances.is_for_all ? places_.in_bag : drawn,
                       gradients_.n_rounded());
}

// To save waits for threads, a GPU or other shards, several leaves' children are worked out at
// once, ahead of their turn. Shards choose alike, whatever their back ends.
BatchLimits HostEngine::batch_limits(std::size_t n_splits_left) const {
  constexpr std::size_t kSplitsPerGuess = 2;
  // Beyond this, sending the bytes takes far longer than the round trip.
  constexpr std::size_t kMessageBytes = std::size_t{4} << 20;
  if (context_.shards.is_alone()) return backend_->batch_limits(n_splits_left);
  return {(n_splits_left + 1) / kSplitsPerGuess,
          std::max<std::size_t>(kMessageBytes / Histogram::bytes(data_.layout()), 1)};
}

LeafSums HostEngine::sum_by_leaf(const GrownTree& grown) {
  if (is_searched_) places_.leaf = backend_->finish_tree();
  return gradients_.sum_by_leaf(places_, grown.node_of_leaf.size());
}

std::vector<double> HostEngine::locate_output(std::size_t output, const GrownTree& grown,
                                              std::span<const std::size_t> nodes) {
  residuals_->collect(grown, places_, output, scores_);
  return residuals_->locate(nodes);
}

void HostEngine::add_to_scores(std::span<const double> value_of_leaf) {
  constexpr std::size_t kRows = 8192;
  static constexpr std::array<std::uint8_t, kRows> kRoot{};
  const std::span<const std::uint8_t> root = kRoot;
  const Scores scores = outputs_ ? scores_ : scores_.only(key_.output);
  const Threads threads = context_.threads.for_work(scores.n_rows * scores.n_outputs);
  const std::size_t block = std::min(data_.n_rows() / threads.count() + 1, kRows);
  threads.run_blocks(data_.n_rows(), block, [&](auto begin, auto end, auto) {
    const auto add = [&](auto leaves) {
      if (leaves.empty())
        return add_leaf_values(root.first(end - begin), value_of_leaf, scores, begin);
      add_leaf_values(leaves.subspan(begin, end - begin), value_of_leaf, scores, begin);
    };
    std::visit(add, places_.leaf);
  });
}

std::unique_ptr<Engine> HostEngine::single_threaded_twin() const {
  auto backend = backend_->single_threaded_twin();
  if (!backend || outputs_) return nullptr;
  return std::make_unique<HostEngine>(data_, objective_, params_, std::move(backend),
                                      Context{Threads(1), context_.shards});
}

}  // namespace silvic
