// What the learner asks of the rows. An engine owns everything that has an entry for each row or
// each bin, and answers with values whose size depends only on the number of leaves. So a device
// can keep all its data resident.
//
// Every answer covers all shards, and is exact: any engine leads to the same tree. For one tree the
// calls come in the order below, and may start over until it is added to the scores.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "data/spreads.hpp"
#include "learner/grown_tree.hpp"
#include "learner/quantization.hpp"
#include "objective/objective.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

// Names one tree of a fit.
struct TreeKey {
  std::uint64_t seed = 0;
  std::int64_t iteration = 0;
  std::size_t output = 0;
  // With vector leaves, the tree is searched for the outputs' gradients times these shares.
  std::span<const double> mixture = {};

  Draws draws(Purpose purpose) const { return Draws(seed, purpose).of(iteration).of(output); }
};

// How one tree's splits are searched. It outlives the tree.
struct SearchPlan {
  const TreeParams& params;
  Penalties penalties;
  Chances chances;
  Quantization quantization;
  std::span<const std::size_t> features;  // positions in Layout::features; at least one
};

// A leaf to split. The left child keeps its id, and the right one takes the next unused id.
struct Expansion {
  LeafId leaf = 0;
  LeafId right = 0;
  const Split* split = nullptr;
  std::array<const NodeState*, 2> children{};
  std::array<bool, 2> is_searched{};
};

// Full-precision sums over each leaf's rows in the bag, on grids that make them exact to add.
struct LeafSums {
  FixedPoint gradient_grid;
  FixedPoint hessian_grid;
  std::vector<Sums> of_leaf;
};

// Sums over one leaf's rows in the bag whose features are all finite. z[a] is feature a, moved and
// scaled so that its range runs from -1 to 1. A last z, after the features', is always 1.
struct LeafMoments {
  std::vector<std::uint32_t> features;
  std::vector<Range> ranges;
  std::vector<Range> extents;  // of the finite values in all the leaf's rows
  std::int64_t n_rows = 0;
  double squares = 0;        // the sum of gradient^2 / hessian
  std::vector<double> sums;  // for each z: a line of its Hessian sums, then its gradient sum

  // The sums of hessian * z[a] * z[b], for a <= b, and of gradient * z[a].
  double hessian(std::size_t a, std::size_t b) const { return sums[a * (features.size() + 2) + b]; }
  double gradient(std::size_t a) const { return hessian(a, features.size() + 1); }
  double mean(std::size_t a) const {
    return hessian(a, features.size()) / hessian(features.size(), features.size());
  }
};

// What linear leaves ask of the rows. It takes the place of Engine::add_to_scores.
class LinearRows {
 public:
  virtual ~LinearRows() = default;

  // `features` is by the tree's leaves, and `tree_leaves` gives those for the engine's leaf ids.
  virtual std::vector<LeafMoments> measure(std::vector<std::vector<std::uint32_t>> features,
                                           std::span<const std::size_t> tree_leaves) = 0;
  virtual void add_linear_to_scores(const Tree& tree) = 0;
};

// What vector leaves ask of the rows, after Engine::sum_by_leaf.
class VectorRows {
 public:
  virtual ~VectorRows() = default;

  // For each output. They have no counts.
  virtual std::vector<LeafSums> sum_outputs(const GrownTree& grown) = 0;
  virtual std::vector<double> locate_output(std::size_t output, const GrownTree& grown,
                                            std::span<const std::size_t> nodes) = 0;
};

// The scores of an engine that keeps them on its device, and leaves the caller's as they were.
class KeptScores {
 public:
  virtual ~KeptScores() = default;

  // Copies the training rows' scores.
  virtual void fetch(const Scores& out) const = 0;
  // From now on each tree is added to these validation rows' scores too. The objectives measure
  // the two sets of rows. Nothing is referred to afterwards.
  virtual void watch(const Dataset& validation, const Scores& scores,
                     const Objective& of_validation, const Objective& of_training) = 0;
  // Of the validation rows and of the training rows, once a tree has been added.
  virtual std::array<double, 2> mean_losses() = 0;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // Call once an iteration. Don't call it on an engine from `single_threaded_twin`.
  virtual void start_iteration(std::int64_t iteration, const Scores& scores) = 0;

  // The derivatives of about a thousand rows, always the same ones, in any order. They set each
  // row's chance to be sampled, so a tree that searches all rows doesn't ask for them.
  virtual std::vector<Derivatives> pilot(TreeKey key, const Scores& scores) = 0;
  // Computes the tree's gradients, and draws the rows to search. Throws if a gradient isn't finite.
  // The scores stay valid until the tree is added to them. See GradientSummary for `unit`.
  virtual GradientSummary differentiate(TreeKey key, const Scores& scores, double unit,
                                        Chances chances) = 0;

  // Rounds the gradients of the rows to search, puts them in leaf 0 and returns their sums.
  // Without this call, the tree is a root over all rows.
  virtual Sums start_search(const SearchPlan& plan) = 0;
  virtual Split search_root(const NodeState& root) = 0;
  // For one call of `expand`.
  virtual BatchLimits batch_limits(std::size_t n_splits_left) const = 0;
  // Returns the best split of each leaf's left child and then of its right one. It may not exist.
  virtual std::vector<Split> expand(std::span<const Expansion> batch,
                                    std::size_t n_splits_left) = 0;

  // Sends every row down the tree, searched or not.
  virtual LeafSums sum_by_leaf(const GrownTree& grown) = 0;
  // For an objective that refits: the location of each of these nodes' residuals.
  virtual std::vector<double> locate(const GrownTree& grown,
                                     std::span<const std::size_t> nodes) = 0;
  // With vector leaves, it takes the values of one output after another.
  virtual void add_to_scores(std::span<const double> value_of_leaf) = 0;

  // Null if the engine can't read the rows' values.
  virtual LinearRows* linear_rows() { return nullptr; }
  // Null unless the engine was made for vector leaves.
  virtual VectorRows* vector_rows() { return nullptr; }
  // Null if the caller's scores are always up to date.
  virtual KeptScores* kept_scores() { return nullptr; }
  // Null until a GPU has done some of the work.
  virtual const GpuFacts* used_gpu() const = 0;
  // An engine for the same rows that can grow another output's tree beside this one, or null.
  virtual std::unique_ptr<Engine> single_threaded_twin() const = 0;
};

}  // namespace silvic
