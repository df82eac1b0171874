#include "learner/split_search.hpp"

#include <algorithm>
#include <utility>

#include "learner/numerical_search.hpp"
#include "learner/sampling.hpp"

namespace silvic {
namespace {

// Costs are in nanoseconds, roughly.
constexpr std::size_t kTaskCost = 20'000;

std::size_t cost(const Feature& feature) {
  return 32 + feature.n_bins * (feature.mapper.is_categorical() ? 4 : 1);
}

void subtract(const Layout& layout, const Feature& feature, const NodeQuery& query) {
  if (layout.is_sparse(feature)) {
    query.histogram->sparse.subtract(query.sibling->sparse, feature);
  } else {
    query.histogram->at(feature.offset).subtract(query.sibling->at(feature.offset), feature.n_bins);
  }
}

}  // namespace

SplitSearch::SplitSearch(const Layout& layout, const TreeParams& params, const Penalties& penalties,
                         Scales scales, std::span<const std::size_t> features, Threads threads)
    : layout_(layout),
      params_(params),
      rule_(params, penalties, scales),
      limits_(params, penalties, scales),
      features_(features) {
  std::size_t total = 0;
  std::size_t dearest = 0;
  for (const std::size_t index : features) {
    total += cost(layout.features[index]);
    dearest = std::max(dearest, cost(layout.features[index]));
  }
  threads_ = threads.for_work(total);
  nodes_apart_ = dearest * threads_.count() > total;
  // A task's best gain so far spares it most of the work on later features, so tasks are long.
  const std::size_t per_thread =
      std::clamp<std::size_t>(total / threads_.count() / kTaskCost, 1, 4);
  const std::size_t n_tasks = threads_.count() == 1 ? 1 : per_thread * threads_.count();
  std::size_t done = 0;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (done * n_tasks >= total * task_starts_.size()) task_starts_.push_back(i);
    done += cost(layout.features[features[i]]);
  }
  task_starts_.push_back(features.size());
  for (std::size_t i = 0; i < threads_.count(); ++i)
    categorical_.emplace_back(params, penalties, scales);
}

void SplitSearch::search(std::size_t index, const NodeQuery& query, const SplitGain& gain,
                         std::size_t worker, Split& best) {
  const Feature& feature = layout_.features[index];
  alignas(64) SparseSums::Expansion room;
  const bool is_sparse = layout_.is_sparse(feature);
  const BinSums bins = is_sparse ? SparseSums::view(room) : query.histogram->at(feature.offset);
  if (is_sparse && !query.histogram->sparse.expand(feature, gain.node(), limits_.min_count, bins)) {
    return;
  }
  const double gain_before = best.gain;
  if (params_.extra_trees) {
    const Draws draws = extra_trees_draws(query.node->draws, params_.extra_seed, feature);
    if (feature.mapper.is_categorical()) {
      categorical_[worker].try_random_prefix(feature, bins, gain, draws, best);
    } else {
      try_random_threshold(feature, bins, gain, draws, best);
    }
  } else if (feature.mapper.is_categorical()) {
    categorical_[worker].search(feature, bins, gain, best);
  } else {
    search_thresholds(feature, bins, gain, best);
  }
  if (best.gain > gain_before) best.feature = index;
}

std::vector<Split> SplitSearch::find(std::span<const NodeQuery> queries) {
  std::vector<SplitGain> gains;
  std::vector<FeatureDraw> offered;
  const bool is_grouped = !params_.interaction_constraints.empty();
  std::vector<std::vector<std::size_t>> allowed;
  for (const NodeQuery& query : queries) {
    gains.emplace_back(rule_, limits_, *query.node);
    if (is_grouped) allowed.push_back(query.node->groups.filter(features_, layout_));
    const auto candidates = is_grouped ? std::span<const std::size_t>(allowed.back()) : features_;
    offered.push_back(node_features(query.node->draws, candidates, params_.colsample_bynode));
  }

  const std::size_t n_tasks = task_starts_.size() - 1;
  std::vector<Split> found(n_tasks * queries.size());
  const auto search_range = [&](std::size_t task, std::size_t first, std::size_t end,
                                std::size_t worker) {
    for (std::size_t i = task_starts_[task]; i < task_starts_[task + 1]; ++i) {
      const Feature& feature = layout_.features[features_[i]];
      for (std::size_t q = first; q < end; ++q) {
        const NodeQuery& query = queries[q];
        if (query.sibling != nullptr) subtract(layout_, feature, query);
        if (!offered[q].contains(features_[i])) continue;
        if (is_grouped && !std::ranges::binary_search(allowed[q], features_[i])) continue;
        Split& best = found[task * queries.size() + q];
        const int direction = direction_of(feature, params_);
        if (direction == 0) {
          search(features_[i], query, gains[q], worker, best);
        } else {
          search(features_[i], query, gains[q].in_direction(direction), worker, best);
        }
      }
    }
  };
  const std::size_t together = nodes_apart_ ? 1 : queries.size();
  threads_.run(n_tasks * queries.size() / together, [&](std::size_t index, std::size_t worker) {
    const std::size_t first = index / n_tasks;
    search_range(index % n_tasks, first, first + together, worker);
  });

  std::vector<Split> best(queries.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    Split& held = best[i % queries.size()];
    if (found[i].gain > held.gain) held = std::move(found[i]);
  }
  return best;
}

}  // namespace silvic
