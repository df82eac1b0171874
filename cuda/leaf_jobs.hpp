// What the host tells the kernels of histograms.cuh and search.cuh, which serve a batch of leaves.
#pragma once

#include "backend/cells.hpp"
#include "cuda/row_jobs.hpp"
#include "learner/feature_search.hpp"

namespace silvic::cuda {

// Copies a leaf's entries: those that go left to the front of `to`, and the others to its back.
struct Partition {
  unsigned first_block = 0;
  unsigned size = 0;
  Remote<const Entry> from;
  Remote<Entry> to;
  Column column;
  std::size_t first_side = 0;
  std::array<unsigned, 2> n_moved{};
};

struct PartitionRows {
  static constexpr const char* kKernel = "partition_rows";
  Remote<Partition> tasks;
  unsigned n_tasks = 0;
  Remote<const std::uint8_t> sides;
};

// A strip's cells in a histogram are interleaved: first each lane's bin 0, and so on. A wide
// feature is a strip of its own.
struct Strip {
  Column bins;
  unsigned n_lanes = 0;  // those in use
  unsigned n_bins = 0;
  std::size_t first_cell = 0;
};

// Adds a leaf's entries to a histogram that starts at zero.
struct Build {
  unsigned first_block = 0;
  unsigned size = 0;
  Remote<const Entry> entries;
  Remote<Sums> histogram;
};

// The leaves' entries are cut into runs of `block_rows`. One block of threads is launched for each
// combination of a run, a strip and a word of the cell format.
struct AddBlocks {
  static constexpr const char* kKernel = "add_blocks";
  static constexpr unsigned kThreads = 1024;
  Remote<const Build> tasks;
  unsigned n_tasks = 0;
  Remote<const Strip> strips;
  unsigned n_strips = 0;
  unsigned block_rows = 0;
  CellFormat format;
};

// One of a tree's features.
struct SearchedFeature {
  FeatureRule rule;
  std::size_t first_cell = 0;
  std::size_t stride = 0;       // from one bin's cell to the next
  std::size_t first_level = 0;  // in a node's working memory
};

// Makes a histogram that was built cumulative, and subtracts it from the parent's if there is one.
struct Accumulation {
  Remote<Sums> built;
  Sums built_totals;
  Remote<Sums> rest;
  Sums rest_totals;
};

// What a batch's kernels count. It starts at zero.
struct BatchCounts {
  unsigned n_wrong_totals = 0;
  unsigned n_levels = 0;  // that the splits send left
};

// A thread does one feature of one task, here and in the search.
struct AccumulateBins {
  static constexpr const char* kKernel = "accumulate_bins";
  static constexpr unsigned kThreads = 32;
  Remote<const Accumulation> tasks;
  std::size_t n_tasks = 0;
  Remote<const SearchedFeature> features;
  std::size_t n_features = 0;
  Remote<BatchCounts> counts;
};

struct SearchedNode {
  SplitGain gain;
  Draws draws;
  Remote<const Sums> histogram;
};

struct SearchFeatures {
  static constexpr const char* kKernel = "search_features";
  static constexpr unsigned kThreads = 32;
  Remote<const SearchedNode> nodes;
  std::size_t n_nodes = 0;
  Remote<const SearchedFeature> features;
  std::size_t n_features = 0;
  Remote<const std::uint8_t> is_offered;  // n_nodes x n_features, or null if all are
  Remote<Level> levels;                   // n_nodes x levels_per_node
  std::size_t levels_per_node = 0;
  Remote<Cut> cuts;  // n_nodes x n_features
};

// The cut's levels are in the list of all nodes' levels.
struct FoundSplit {
  Cut cut;
  std::size_t feature = 0;  // among the tree's
};

// A block picks one node's best cut.
struct PickSplits {
  static constexpr const char* kKernel = "pick_splits";
  SearchFeatures search;
  Remote<FoundSplit> out;
  Remote<Bin> levels;
  Remote<BatchCounts> counts;
};

}  // namespace silvic::cuda
