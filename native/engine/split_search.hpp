// The best split of a node over all of one tree's features. Equal gains go to the lowest feature.
#pragma once

#include <span>
#include <vector>

#include "engine/screen.hpp"
#include "learner/engine.hpp"
#include "learner/feature_search.hpp"
#include "learner/sampling.hpp"
#include "parallel/threads.hpp"

namespace silvic {

struct NodeQuery {
  const NodeState* node = nullptr;
  Histogram* histogram = nullptr;
  // If set, `histogram` is still the parent's, and this is subtracted from it first. Doing so
  // panel by panel lets the screen find the result in the cache.
  Histogram* sibling = nullptr;
};

class SplitSearch {
 public:
  // Keeps references to all that it is given.
  SplitSearch(const Layout& layout, const SearchPlan& plan, std::span<const PanelUse> panels,
              Threads threads);

  // One split for each query; it may not exist.
  std::vector<Split> find(std::span<const NodeQuery> queries);

 private:
  struct Node {
    NodeQuery query;
    SplitGain gain;
    Screen screen;
    NodeFeatures offered;
  };

  struct Candidate {
    std::size_t feature;
    double bound;  // infinite if the screen doesn't apply
  };

  struct alignas(128) Worker {
    BinRoom room;
    std::vector<Level> levels;
    std::vector<std::vector<Candidate>> candidates;  // by node
  };

  Node describe(const NodeQuery& query) const;
  void list_candidates(const Node& node, std::size_t panel, std::vector<Candidate>& out) const;
  Split search_candidates(const Node& node, std::span<Candidate> candidates, Worker& worker) const;
  void search(const Node& node, Candidate candidate, Worker& worker, Split& best) const;

  const Layout& layout_;
  const SearchPlan& plan_;
  const TreeParams& params_;
  LeafRule rule_;
  SplitLimits limits_;
  std::span<const PanelUse> panels_;
  std::vector<PanelWalk> walks_;
  Threads threads_;
  // Where each task's panels start; tasks take about equally long.
  std::vector<std::size_t> task_starts_;
  // Whether each node has tasks of its own, because one panel is more than a thread's share.
  bool nodes_apart_ = false;
  std::vector<Worker> workers_;
};

}  // namespace silvic
