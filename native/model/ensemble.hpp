// An ensemble: for each output an intercept, to which the iterations are added in order.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "model/scores.hpp"
#include "model/tree.hpp"

namespace silvic {

struct Ensemble {
  // Without trees.
  Ensemble(std::size_t feature_count, Link output_link, std::vector<double> start);
  // The weighted sum of the models' scores. Their iterations are interleaved, so that its first
  // ones are a blend too. It has as many features as the widest.
  static Ensemble blend(std::span<const Ensemble> models, std::span<const double> weights);

  std::size_t n_outputs() const { return intercept.size(); }
  // An iteration is either a tree for each output, in their order, or one tree with vector leaves.
  // All iterations of a model are of one kind.
  bool has_vector_leaves() const { return !trees.empty() && !trees[0]->vectors.empty(); }
  std::size_t trees_per_iteration() const { return has_vector_leaves() ? 1 : n_outputs(); }
  std::size_t n_iterations() const { return trees.size() / trees_per_iteration(); }
  // Without vector leaves.
  std::size_t output_of(std::size_t tree) const { return tree % n_outputs(); }
  std::size_t tree_of(std::size_t iteration, std::size_t output) const {
    return iteration * n_outputs() + output;
  }
  // Throws unless the trees make whole iterations of one kind.
  void check_iterations() const;
  // The same scores from a tree for each output, and back again from trees of one shape.
  Ensemble separated() const;
  Ensemble joined() const;

  // The intercept and the first `n` iterations.
  Ensemble first(std::size_t n) const;
  // These iterations' trees, each times its factor, with an intercept of zero.
  using Factors = std::vector<std::pair<std::size_t, double>>;
  Ensemble picked(const Factors& by_iteration) const;
  // One output's intercept and trees. Sorting is dropped from the link.
  Ensemble output(std::size_t k) const;
  // Appends another model's trees.
  void extend(const Ensemble& more);

  // For some trees, the new value of every leaf.
  using LeafValues = std::map<std::size_t, std::vector<double>>;
  Ensemble with_leaf_values(const LeafValues& by_tree) const;
  // The same scores from an intercept of zero, which the first iteration's values take over.
  Ensemble without_intercept() const;
  // For each feature listed, the new code of every level. Ordered levels must keep their order.
  using Recoding = std::map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>>;
  Ensemble recoded(const Recoding& recoding) const;

  // The last iteration's Tree::sample_advice, or a 0 for each output if there are no trees.
  std::vector<double> sample_advice() const;
  Ensemble with_sample_advice(const std::vector<double>& advice) const;

  bool has_linear_leaves() const;
  // Those of all linear terms, in order.
  std::vector<double> centres() const;
  Ensemble with_centres(std::span<const double> centres) const;

  // Those that a split or a linear leaf reads, ascending.
  std::vector<std::uint32_t> used_features() const;
  // For each feature, the total gain of its splits, or their number.
  std::vector<double> importances(bool by_gain) const;

  std::size_t n_features;
  Link link;
  std::vector<double> intercept;
  // Trees never change, so models share them.
  std::vector<std::shared_ptr<const Tree>> trees;
};

}  // namespace silvic
