// Builds some leaves' histograms on the CPU, sharing the work between threads.
//
// The leaves' rows are laid end to end and cut into equal shares. If a leaf falls into several, its
// parts' sums are merged afterwards. Where shares are short, merging would cost too much. A leaf is
// then first cut by panels, at the price of fetching its rows several times.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/accumulator.hpp"
#include "backend/cpu/sparse_builder.hpp"
#include "parallel/threads.hpp"

namespace silvic::cpu {

// By group, or null. Builders for the same rows share them.
using GroupBundles = std::shared_ptr<const std::vector<std::unique_ptr<Bundles>>>;
GroupBundles bundle_features(const Dataset& data, Threads threads);

class HistogramBuilder {
 public:
  struct Leaf {
    RowRuns runs;
    Histogram* out;
  };

  // `bundles` may be null.
  HistogramBuilder(const Dataset& data, std::span<const IntegerGradient> gradients, Threads threads,
                   GroupBundles bundles = {});

  void start_tree(std::span<const std::size_t> features);
  void build(std::span<const Leaf> leaves);
  void build(RowRuns runs, Histogram& out) { build(std::array{Leaf{runs, &out}}); }

 private:
  // Some of a leaf's rows, by their positions, and some of the tree's panels.
  struct Piece {
    Leaf leaf;
    std::size_t begin, end;
    std::size_t first_panel, end_panel;
    std::size_t share = 0;
  };
  // A panel whose other rows went to some of `parts_`.
  struct Merge {
    Histogram* out;
    const Panel* panel;
    std::size_t first_part, end_part;
  };
  // In nanoseconds, roughly.
  struct Costs {
    double per_row = 0;
    double of_cells = 0;
  };

  Costs costs(const Piece& piece) const;
  double cost(const Piece& piece) const;
  void cut_by_panels(const Piece& whole, double share_cost);
  void cut_by_rows(const Piece& whole, double start, double length);
  void run(const Piece& piece, AccumulatorRoom& room) const;
  void merge(Threads threads);

  const Dataset& data_;
  std::span<const IntegerGradient> gradients_;
  Threads threads_;
  GroupBundles bundles_;
  SparseBuilder sparse_;
  std::vector<AccumulatorRoom> rooms_;  // by thread
  std::deque<Histogram> parts_;

  // The tree under way.
  std::vector<PanelUse> panels_;           // the sparse ones aside
  std::vector<std::size_t> group_starts_;  // among those, then their end
  std::vector<const Bundles*> usable_;     // for each of those groups, or null
  std::vector<Costs> costs_;               // before each panel, then of all

  // The batch under way.
  std::vector<Piece> wholes_, strips_, pieces_;  // after no cut, after the first, and after both
  std::vector<Merge> merges_;
  std::size_t n_parts_ = 0;
};

}  // namespace silvic::cpu
