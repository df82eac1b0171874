// Leaf-wise growth of one tree's structure: always split the leaf with the largest gain.
//
// Every choice follows from sums over all shards, so each shard grows the same tree. To save
// exchanges, shards work out several leaves' children at once, ahead of their turn. A node's best
// split doesn't depend on when it is searched, so the tree stays the same.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <vector>

#include "backend/backend.hpp"
#include "learner/histogram_cache.hpp"
#include "learner/split_search.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// Node 0 is the root, and split k makes nodes 2k + 1 (left) and 2k + 2 (right).
struct GrownTree {
  struct Branch {
    std::size_t node = 0;
    Split split;
    double left_blend_rows = 0;
    int direction = 0;  // of the feature's monotone constraint
  };

  std::vector<Branch> branches;
  std::vector<std::int64_t> node_counts;
  // By the back end's leaf ids. A split that was worked out and not taken leaves two in one node.
  std::vector<std::size_t> node_of_leaf;
};

// Grows one tree.
class Grower {
 public:
  Grower(const Layout& layout, const TreeParams& params, const Penalties& penalties,
         const TreeSetup& setup, Scales scales, Backend& backend, HistogramCache& cache,
         const Context& context);

  // The setup needs at least one feature.
  GrownTree grow(Draws root_draws) &&;

 private:
  struct Node {
    NodeState state;
    std::int64_t depth = 0;
    LeafId leaf_id = 0;     // in the back end, until it has children
    std::size_t place = 0;  // in the tree; its parent's, until that split is taken
    Split best;
    double left_blend_rows = 0;
    std::array<Node*, 2> children{};

    bool is_expanded() const { return children[0] != nullptr; }
  };

  // A node and the histogram that is being prepared for it.
  struct Child {
    Node* node;
    HistogramCache::Handle histogram;
    Histogram* sibling = nullptr;  // if set, `histogram` is the parent's; see NodeQuery

    Histogram* to_build() const { return sibling == nullptr ? histogram.get() : nullptr; }
  };

  std::size_t n_splits_left() const { return params_.num_leaves - leaves_.size(); }
  bool can_split(const Node& node) const;
  Sums root_sums(Histogram& root) const;
  void start(Draws root_draws);
  std::vector<Node*> choose_batch() const;
  void add_children(Node& parent);
  void plan_histograms(HistogramCache::Handle of_parent, Child& left, Child& right);
  void expand(std::span<Node* const> parents);
  void sum_over_shards(std::span<const Child> children) const;
  void search(std::span<Child> children);
  void take_best_split();

  const Layout& layout_;
  const TreeParams& params_;
  const TreeSetup& setup_;
  LeafRule rule_;
  SplitLimits limits_;
  SplitSearch search_;
  Backend& backend_;
  HistogramCache& cache_;
  Collective& shards_;

  GrownTree tree_;
  std::deque<Node> nodes_;
  std::vector<Node*> leaves_;  // numbered as in the finished tree, which settles equal gains
  std::set<LeafRank> queue_;
};

}  // namespace silvic
