// From leaves to their best splits: their histograms, the sums of those over shards, and the
// search.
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
        cache_(histogram_bytes / std::max<std::size_t>(Histogram::bytes(layout_), 1),
               [&data] { return std::make_unique<Histogram>(data); }),
        workers_(context.threads.count()) {}

  // `searched` has a flag a row, or is empty for all. The back end has those rows' gradients.
  // On all shards they are no more than `most_rows`.
  Sums start(const SearchPlan& plan, std::span<const std::uint8_t> searched, std::size_t most_rows);
  Split search_root(const NodeState& root);
  std::vector<Split> expand(std::span<const Expansion> batch, std::size_t n_splits_left);

 private:
  using Child = HistogramCache<Histogram>::Child;

  void sum_over_shards(std::span<const Child> children) const;
  std::vector<Split> search(std::span<Child> children);

  const Layout& layout_;
  Backend& backend_;
  Context context_;
  HistogramCache<Histogram> cache_;
  std::vector<SplitSearch::Worker> workers_;
  std::vector<PanelUse> panels_;
  std::optional<SplitSearch> search_;
  Child root_;
  // These only keep their memory from one batch to the next.
  std::vector<std::vector<std::uint8_t>> sides_;
  std::vector<SplitRequest> requests_;
  std::vector<NodeQuery> queries_;
};

}  // namespace silvic
