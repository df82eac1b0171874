// What the host tells the kernels of losses.cuh and rows.cuh. Each job is one kernel's only
// argument.
#pragma once

#include "cuda/remote.hpp"
#include "learner/engine.hpp"
#include "learner/sampling.hpp"

namespace silvic::cuda {

// The most threads in a block, unless a job has its own number.
inline constexpr unsigned kThreads = 256;
// Kernels add their results to a tally of this many integers, which starts at zero.
inline constexpr std::size_t kTallies = 6;

// A loss on some rows' scores.
struct RowLoss {
  Formula formula;
  std::size_t n_rows = 0;
  std::size_t n_outputs = 0;
  std::size_t n_columns = 0;
  Remote<double> scores;         // n_outputs x n_rows
  Remote<const double> y;        // n_columns x n_rows
  Remote<const double> weights;  // null if all are 1
};

// Where one output's derivatives come from.
struct RowSource {
  RowLoss loss;
  std::size_t output = 0;
  Remote<double> log_denominators;  // of a softmax
  Remote<const double> given;       // all gradients, then all Hessians, in place of the formula's
};

struct PrepareSoftmax {
  static constexpr const char* kKernel = "prepare_softmax";
  RowSource source;
};

// Computes the derivatives of the listed rows, or of all if there is no list. The tally gets the
// largest gradient and the largest Hessian, followed by the other fields of each one's Spread.
struct DifferentiateRows {
  static constexpr const char* kKernel = "differentiate_rows";
  RowSource source;
  Remote<const Row> listed;
  std::size_t n = 0;
  double per_unit = 1;
  Remote<Derivatives> out;
  Remote<std::int64_t> tally;
};

// A row that the search sees.
struct Entry {
  Row row;
  IntegerGradient values;
};

// One block of `draw_rows` or of `partition_rows` takes this many.
inline constexpr unsigned kDealtRows = 2048;

// Makes the root's entries, in any order. Tallies their Sums, and then the rows in the bag.
struct DrawRows {
  static constexpr const char* kKernel = "draw_rows";
  std::size_t n_rows = 0;
  Remote<const Row> ids;
  Remote<const Derivatives> derivatives;
  BagDraw bag;
  Chances chances;
  Draws for_sample;
  Draws for_rounding;
  Scales scales;
  Remote<Entry> out;
  Remote<std::int64_t> tally;
};

// Features of up to 256 bins are stored in strips: each row has a byte for each of kStripLanes.
inline constexpr unsigned kStripLanes = 32;

// One feature's bins. If it is wide, it has two bytes a row and is in no strip.
struct Column {
  Remote<const std::uint8_t> first;
  bool is_wide = false;
};

// A split. A child is another fork, or the leaf `~child`.
struct Fork {
  std::size_t feature = 0;
  std::size_t first_side = 0;  // where the feature's bins have their 1 for left or 0 for right
  std::int32_t left = 0;
  std::int32_t right = 0;
};

struct RouteRows {
  static constexpr const char* kKernel = "route_rows";
  std::size_t n_rows = 0;
  Remote<const Column> columns;
  std::int32_t root = 0;  // as a child of a Fork
  Remote<const Fork> forks;
  Remote<const std::uint8_t> sides;
  Remote<LeafId> leaves;
};

// The first `n_shared` leaves are added up in a block's own memory first.
struct SumLeaves {
  static constexpr const char* kKernel = "sum_leaves";
  std::size_t n_rows = 0;
  Remote<const Row> ids;
  Remote<const Derivatives> derivatives;
  Remote<const LeafId> leaves;
  BagDraw bag;
  FixedPoint gradient_grid;
  FixedPoint hessian_grid;
  unsigned n_shared = 0;
  Remote<Sums> out;
};

struct AddToScores {
  static constexpr const char* kKernel = "add_to_scores";
  std::size_t n_rows = 0;
  Remote<const LeafId> leaves;
  Remote<const double> value_of_leaf;
  Remote<double> scores;
};

// Writes each row's weighted loss. Tallies the largest.
struct EvaluateLoss {
  static constexpr const char* kKernel = "evaluate_loss";
  RowLoss loss;
  Remote<double> out;
  Remote<std::int64_t> tally;
};

// Adds up the values in fixed point. The tally gets their sums on the coarse and on the fine grid.
struct SumValues {
  static constexpr const char* kKernel = "sum_values";
  std::size_t n = 0;
  Remote<const double> values;
  TwoGrids grids;
  Remote<std::int64_t> tally;
};

}  // namespace silvic::cuda
