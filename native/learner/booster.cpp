#include "learner/booster.hpp"

#include <algorithm>
#include <utility>

#include "learner/split_sample.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

// Whether each thread should grow whole trees, one for each output. It then never waits for another
// thread or merges sums with one, but needs its own memory for all rows and leaves. On many rows
// that isn't worth it, since threads share one tree efficiently there.
bool suits_tree_per_thread(const Dataset& data, std::size_t n_outputs, const TreeParams& params,
                           Threads threads) {
  constexpr std::size_t kMostRows = 1 << 19;
  const std::size_t histograms = threads.count() * (params.num_leaves / 2 + 2);
  return threads.count() > 1 && n_outputs >= threads.count() && data.is_whole() &&
         data.n_rows() <= kMostRows &&
         Histogram::bytes(data.layout()) <= params.histogram_bytes / histograms;
}

}  // namespace

Booster::Booster(Fit fit, std::unique_ptr<Engine> engine, Threads threads)
    : fit_(std::move(fit)), threads_(threads), shared_(std::move(engine)) {
  const TreeParams& params = fit_.params;
  params.check();
  require(params.monotone_constraints.empty() ||
              params.monotone_constraints.size() == fit_.data.n_columns(),
          "monotone_constraints needs one entry a column");
  require(fit_.units.size() == fit_.objective.n_outputs(), "there must be units for each output");
  require(!params.linear_tree || shared_->linear_rows() != nullptr,
          "linear leaves need the rows' values");
  require(!params.has_vector_leaves(fit_.units.size()) ||
              (shared_->vector_rows() != nullptr && !params.linear_tree &&
               std::ranges::count(params.monotone_constraints, 0) ==
                   std::ssize(params.monotone_constraints)),
          "vector leaves need the rows' derivatives, and can be neither linear nor monotone");
  if (!suits_tree_per_thread(fit_.data, fit_.objective.n_outputs(), params, threads)) return;
  while (by_thread_.size() < threads.count()) {
    auto twin = shared_->single_threaded_twin();
    if (!twin) return;
    by_thread_.push_back(std::move(twin));
  }
}

Ensemble Booster::grow(std::int64_t iteration, const Ensemble& earlier, const Scores& scores) {
  const std::size_t n_outputs = fit_.objective.n_outputs();
  require(iteration >= 0, "the iteration must not be negative");
  require(earlier.n_outputs() == n_outputs, "the earlier trees have other outputs");
  fit_.objective.check(scores);
  shared_->start_iteration(iteration, scores);
  Ensemble step(fit_.data.n_columns(), fit_.objective.link(), std::vector<double>(n_outputs));
  const std::vector<double> advice = earlier.sample_advice();
  if (fit_.params.has_vector_leaves(n_outputs)) {
    require(earlier.trees.empty() || earlier.has_vector_leaves(),
            "the earlier trees have no vectors");
    step.trees = {
        std::make_shared<Tree>(learn_vector_tree(fit_, *shared_, iteration, advice[0], scores))};
    return step;
  }
  require(!earlier.has_vector_leaves(), "the earlier trees have vector leaves");
  step.trees.resize(n_outputs);
  const auto learn = [&](Engine& engine, std::size_t output) {
    step.trees[output] =
        std::make_shared<Tree>(learn_tree(fit_, engine, iteration, output, advice[output], scores));
  };
  // The outputs' trees are dealt out to the threads in full rounds. Those that are left over are
  // grown one after another, each by all threads together.
  const std::size_t n_apart = by_thread_.empty() ? 0 : n_outputs - n_outputs % by_thread_.size();
  threads_.run(n_apart, [&](auto output, auto worker) { learn(*by_thread_[worker], output); });
  for (std::size_t output = n_apart; output < n_outputs; ++output) learn(*shared_, output);
  return step;
}

double Booster::next_share(const Ensemble& earlier) const {
  const SampleSize size(fit_.params, fit_.data);
  double total = 0;
  for (const double advice : earlier.sample_advice()) total += size.share(advice);
  const double in_bag = fit_.params.subsample_freq > 0 ? fit_.params.subsample : 1;
  return in_bag * total / static_cast<double>(earlier.trees_per_iteration());
}

}  // namespace silvic
