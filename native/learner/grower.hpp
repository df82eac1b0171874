// Leaf-wise growth of one tree's structure: always split the leaf with the largest gain.
//
// Every choice follows from sums over all shards, so each shard grows the same tree. An engine may
// work out several leaves' children at once, ahead of their turn. A node's best split doesn't
// depend on when it is searched, so the tree stays the same.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <vector>

#include "learner/engine.hpp"
#include "learner/split_gain.hpp"

namespace silvic {

// Grows one tree.
class Grower {
 public:
  Grower(const Layout& layout, const SearchPlan& plan, Engine& engine);

  GrownTree grow(Draws root_draws) &&;

 private:
  struct Node {
    NodeState state;
    std::int64_t depth = 0;
    LeafId leaf_id = 0;     // in the engine, until it has children
    std::size_t place = 0;  // in the tree, once its parent's split is taken
    Split best;
    double left_blend_rows = 0;
    std::array<Node*, 2> children{};

    bool is_expanded() const { return children[0] != nullptr; }
  };

  std::size_t n_splits_left() const { return params_.num_leaves - leaves_.size(); }
  bool can_split(const Node& node) const;
  void start(Draws root_draws);
  std::vector<Node*> choose_batch() const;
  void add_children(Node& parent);
  void expand(std::span<Node* const> parents);
  void take_best_split();

  const Layout& layout_;
  const SearchPlan& plan_;
  const TreeParams& params_;
  LeafRule rule_;
  SplitLimits limits_;
  Engine& engine_;

  GrownTree tree_;
  std::deque<Node> nodes_;
  std::vector<Node*> leaves_;  // numbered as in the finished tree, which settles equal gains
  std::set<LeafRank> queue_;
};

}  // namespace silvic
