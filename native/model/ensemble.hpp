// An ensemble: for each output, an intercept plus one tree an iteration, added in that order.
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
  std::size_t n_iterations() const { return trees.size() / n_outputs(); }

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

  // For each output, its last tree's Tree::sample_advice, or 0 if there are no trees.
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
  // Tree i belongs to output i % n_outputs(). Trees never change, so models share them.
  std::vector<std::shared_ptr<const Tree>> trees;
};

}  // namespace silvic
