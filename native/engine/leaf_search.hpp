// From leaves to their best splits: which histograms to build and which to get by subtraction,
// their sums over shards, and the search on them.
#pragma once

#include <optional>

#include "engine/histogram_cache.hpp"
#include "engine/split_search.hpp"
#include "learner/engine.hpp"

namespace silvic {

// See Engine for the methods.
class LeafSearch {
 public:
  LeafSearch(const Dataset& data, Backend& backend, std::size_t histogram_bytes,
             const Context& context)
      : layout_(data.layout()),
        backend_(backend),
        context_(context),
        cache_(data, histogram_bytes) {}

  // `searched` has a flag a row, or is empty for all. The back end has those rows' gradients.
  // On all shards they are no more than `most_rows`.
  Sums start(const SearchPlan& plan, std::span<const std::uint8_t> searched, std::size_t most_rows);
  Split search_root(const NodeState& root);
  std::vector<std::array<Split, 2>> expand(std::span<const Expansion> batch,
                                           std::size_t n_splits_left);

 private:
  // A leaf and the histogram that is being prepared for it.
  struct Child {
    LeafId leaf = 0;
    const NodeState* state = nullptr;
    bool is_searched = false;
    HistogramCache::Handle histogram;
    Histogram* sibling = nullptr;  // if set, `histogram` is the parent's; see NodeQuery

    Histogram* to_build() const { return sibling == nullptr ? histogram.get() : nullptr; }
  };

  void plan_histograms(HistogramCache::Handle of_parent, Child& left, Child& right);
  void sum_over_shards(std::span<const Child> children) const;
  std::vector<Split> search(std::span<Child> children);

  const Layout& layout_;
  Backend& backend_;
  Context context_;
  HistogramCache cache_;
  std::vector<PanelUse> panels_;
  std::optional<SplitSearch> search_;
  Child root_;
};

}  // namespace silvic
