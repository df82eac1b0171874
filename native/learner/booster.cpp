#include "learner/booster.hpp"

#include <utility>

#include "numeric/require.hpp"

namespace silvic {
namespace {

TreeParams checked(const TreeParams& params, std::size_t n_columns) {
  params.check();
  require(params.monotone_constraints.empty() || params.monotone_constraints.size() == n_columns,
          "monotone_constraints needs one entry a column");
  return params;
}

// A thread that grows a tree alone never waits for another or merges its sums, but needs memory
// for all rows and leaves. With more rows than this, sharing a tree costs little anyway.
bool suits_tree_per_thread(const Dataset& data, std::size_t n_outputs, const TreeParams& params,
                           Threads threads) {
  constexpr std::size_t kMostRows = 1 << 19;
  const std::size_t histograms = threads.count() * (params.num_leaves / 2 + 2);
  return threads.count() > 1 && n_outputs >= threads.count() && data.is_whole() &&
         data.n_rows() <= kMostRows &&
         Histogram::bytes(data.layout()) <= params.histogram_bytes / histograms;
}

}  // namespace

Booster::Booster(const Dataset& data, Objective& objective, std::vector<Units> units,
                 const TreeParams& params, std::unique_ptr<Backend> backend, const Context& context)
    : n_columns_(data.n_columns()),
      objective_(objective),
      units_(std::move(units)),
      params_(checked(params, data.n_columns())),
      context_(context),
      bag_(data, params_, context.threads),
      shared_(data, objective, params_, std::move(backend), context) {
  require(objective.n_rows() == data.n_rows(), "the targets and the data differ in length");
  require(units_.size() == objective.n_outputs(), "there must be units for each output");
  if (!suits_tree_per_thread(data, objective.n_outputs(), params_, context.threads)) return;
  while (by_thread_.size() < context.threads.count()) {
    auto own = shared_.backend().single_threaded_twin();
    if (!own) return;
    by_thread_.push_back(std::make_unique<TreeLearner>(data, objective, params_, std::move(own),
                                                       Context{Threads(1), context.shards}));
  }
}

Ensemble Booster::grow(std::int64_t iteration, const Scores& scores) {
  require(iteration >= 0, "the iteration must not be negative");
  objective_.check(scores);
  objective_.prepare(scores, iteration, context_);
  const auto in_bag = bag_.at(iteration);
  const std::size_t n_outputs = objective_.n_outputs();
  Ensemble step(n_columns_, objective_.link(), std::vector<double>(n_outputs));
  step.trees.resize(n_outputs);
  const auto learn = [&](TreeLearner& learner, std::size_t output) {
    step.trees[output] =
        std::make_shared<Tree>(learner.learn(iteration, output, units_[output], in_bag, scores));
  };
  // The threads share the trees that are too few to go round.
  const std::size_t n_apart = by_thread_.empty() ? 0 : n_outputs - n_outputs % by_thread_.size();
  context_.threads.run(n_apart,
                       [&](auto output, auto worker) { learn(*by_thread_[worker], output); });
  for (std::size_t output = n_apart; output < n_outputs; ++output) learn(shared_, output);
  return step;
}

}  // namespace silvic
