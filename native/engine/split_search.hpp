// The best split of a node over all of one tree's features. Equal gains go to the lowest feature.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "engine/level_order.hpp"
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
  LeafId leaf = 0;
};

class SplitSearch {
 public:
  struct Node {
    NodeQuery query;
    SplitGain gain;
    Screen screen;
    NodeFeatures offered;
    // A feature whose splits need more evidence than this, in bits, cannot split the node.
    double most_cut_bits;
  };

  // A panel in which some feature may have the best split.
  struct Candidates {
    PanelBounds bounds;
    std::size_t panel = 0;
  };

  // One thread's memory, which may serve for many trees.
  struct alignas(128) Worker {
    BinRoom room;
    LevelRoom level_room;
    std::vector<Level> levels;
    std::vector<Node> nodes;  // that it takes together
    std::array<std::vector<Candidates>, 2> candidates;
  };

  // Keeps references to all that it is given. `rows` is null if other shards have some. There
  // is a worker for each thread.
  SplitSearch(const Layout& layout, const SearchPlan& plan, std::span<const PanelUse> panels,
              const Backend* rows, std::span<Worker> workers);

  // One split for each query; it may not exist.
  std::vector<Split> find(std::span<const NodeQuery> queries);

 private:
  double count_affordable_bits(const NodeQuery& query) const;
  Node describe(const NodeQuery& query) const;
  void list_candidates(const Node& node, std::size_t panel, std::vector<Candidates>& out) const;
  Split search_candidates(const Node& node, std::span<Candidates> candidates, Worker& worker) const;
  void search(const Node& node, const Candidates& own, std::size_t lane, Worker& worker,
              Split& best) const;
  Cut search_thresholds(const Node& node, const Feature& feature, FeatureRule rule,
                        std::optional<Screen::Shortlist> shortlist, double needed,
                        BinRoom& room) const;

  const Layout& layout_;
  const SearchPlan& plan_;
  const TreeParams& params_;
  LeafRule rule_;
  SplitLimits limits_;
  std::span<const PanelUse> panels_;
  const Backend* rows_;
  std::vector<PanelWalk> walks_;
  std::vector<std::size_t> costs_;  // of searching a node in the panels before each, then in all
  std::span<Worker> workers_;
};

}  // namespace silvic
