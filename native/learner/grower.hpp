// Leaf-wise growth of one tree's structure: always split the leaf with the largest gain.
//
// Every choice follows from sums over all shards, so each shard grows the same tree.
#pragma once

#include <array>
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
  std::vector<std::size_t> node_of_leaf;
};

// Grows one tree.
class Grower {
 public:
  Grower(const Layout& layout, const TreeParams& params, const TreeSetup& setup, Scales scales,
         Backend& backend, HistogramCache& cache, const Context& context);

  // The setup needs at least one feature.
  GrownTree grow(Draws root_draws) &&;

 private:
  struct Leaf {
    NodeState state;
    std::int64_t depth = 0;
    Split best;
  };

  // A leaf and the histogram that is being prepared for it.
  struct Child {
    LeafId leaf;
    HistogramCache::Handle histogram;
    bool needs_subtraction = false;
  };

  Sums root_sums(Histogram& root) const;
  void start(Draws root_draws);
  LeafId record_split(LeafId id);
  void split(LeafRank rank);
  void search_and_queue(std::span<Child> children);
  bool can_split(LeafId leaf) const;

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
  std::vector<Leaf> leaves_;
  std::set<LeafRank> queue_;
};

}  // namespace silvic
