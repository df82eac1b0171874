// The best split of a node over all of one tree's features. Equal gains go to the lowest feature.
#pragma once

#include <span>
#include <vector>

#include "learner/categorical_search.hpp"
#include "parallel/threads.hpp"

namespace silvic {

struct NodeQuery {
  const NodeState* node = nullptr;
  Histogram* histogram = nullptr;
  // If set, `histogram` is still the parent's, and this is subtracted from it first. Doing so
  // feature by feature lets the scan find the result in the cache.
  Histogram* sibling = nullptr;
};

class SplitSearch {
 public:
  SplitSearch(const Layout& layout, const TreeParams& params, const Penalties& penalties,
              Scales scales, std::span<const std::size_t> features, Threads threads);

  // One split for each query; it may not exist.
  std::vector<Split> find(std::span<const NodeQuery> queries);

 private:
  void search(std::size_t index, const NodeQuery& query, const SplitGain& gain, std::size_t worker,
              Split& best);

  const Layout& layout_;
  const TreeParams& params_;
  LeafRule rule_;
  SplitLimits limits_;
  std::span<const std::size_t> features_;
  Threads threads_;
  // Where each task's features start; tasks have about equal numbers of bins.
  std::vector<std::size_t> task_starts_;
  // Whether each node has tasks of its own, because one feature is more than a thread's share.
  bool nodes_apart_ = false;
  std::vector<CategoricalSearch> categorical_;  // one a worker
};

}  // namespace silvic
