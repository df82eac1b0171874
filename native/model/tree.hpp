// A fitted tree, in terms of real feature values. It knows nothing of bins or losses.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "numeric/math.hpp"

namespace silvic {

// A set of level codes, one bit each.
struct LevelSet {
  std::vector<std::uint32_t> words;

  bool empty() const { return words.empty(); }

  void insert(std::uint32_t code) {
    if (code / 32 >= words.size()) words.resize(code / 32 + 1);
    words[code / 32] |= 1U << (code % 32);
  }

  // Fractions are cut off. NaN and negative codes are in no set.
  bool contains(double value) const {
    if (!(value > -1 && value < 32 * static_cast<double>(words.size()))) return false;
    const auto code = static_cast<std::size_t>(static_cast<std::int64_t>(value));
    return ((words[code / 32] >> (code % 32)) & 1) != 0;
  }

  // Ascending.
  std::vector<std::uint32_t> codes() const;
};

// What a numerical split treats as missing. Unless that is `nan`, NaN is read as zero. The numbers
// are stored in model states, and are LightGBM's.
enum class Missing : std::uint8_t { none = 0, zero = 1, nan = 2 };

struct Condition {
  std::uint32_t feature = 0;
  double threshold = 0;
  Missing missing = Missing::none;
  bool missing_left = false;
  LevelSet levels;  // the levels that go left; empty for a numerical split

  // Whether `value <= threshold` decides for every value but NaN.
  bool is_plain() const { return levels.empty() && missing != Missing::zero; }

  bool goes_left(double value) const {
    if (!levels.empty()) return levels.contains(value);
    if (missing == Missing::zero && !(std::abs(value) > kNearZero)) return missing_left;
    if (!std::isnan(value)) return value <= threshold;
    return missing == Missing::nan ? missing_left : 0 <= threshold;
  }
};

struct NodeSummary {
  double value = 0;   // the output, learning rate included
  double weight = 0;  // the sum of Hessians
  std::int64_t count = 0;
};

// A child c >= 0 is another branch, later in the list. A child c < 0 is leaf ~c.
struct Branch {
  Condition condition;
  std::int32_t left = 0;
  std::int32_t right = 0;
  double gain = 0;
  NodeSummary summary;
};

// Replaces the leaf's value, unless one of its features is NaN or infinite.
struct LinearLeaf {
  struct Term {
    std::uint32_t feature = 0;
    double coefficient = 0;
    double centre = 0;  // the feature's mean in the leaf, from which contributions are measured
    // A value beyond these counts as the nearer one.
    double low = -kInfinity;
    double high = kInfinity;
  };

  // `value_of(feature)` gives a row's values.
  template <class ValueOf>
  double output(double leaf_value, const ValueOf& value_of) const {
    double sum = constant;
    for (const Term& term : terms) {
      const double value = value_of(term.feature);
      if (!std::isfinite(value)) return leaf_value;
      sum += term.coefficient * clamp(value, term.low, term.high);
    }
    return sum;
  }

  double constant = 0;
  std::vector<Term> terms;
};

// Branch 0 is the root, unless the tree is a single leaf.
struct Tree {
  static constexpr std::int64_t kMaxLeaves = 131'072;

  std::vector<Branch> branches;
  std::vector<NodeSummary> leaves;
  std::vector<LinearLeaf> linear_leaves;  // none, or one a leaf
  double shrinkage = 1;                   // for the record: the values already include it
  // The share of rows that split_sample="auto" will search for this output's next tree, or 0.
  double sample_advice = 0;
  // With vector leaves: each leaf's value for every output, leaf after leaf. The summaries' values
  // are then 0, and their weights and the gains are totals over the outputs.
  std::vector<double> vectors = {};

  // 0 without vector leaves.
  std::size_t width() const { return vectors.size() / leaves.size(); }
  const double* vector_of(std::size_t leaf) const { return &vectors[leaf * width()]; }
  // The values of these leaves. With vector leaves, those of one output after another.
  std::vector<double> values_at(std::span<const std::size_t> numbers) const;
  // An ordinary tree with one of the vectors' outputs, and an equal part of the weights and gains.
  // A branch has the mean value of its rows.
  Tree output(std::size_t k) const;

  const NodeSummary& summary(std::int32_t node) const {
    return node < 0 ? leaves[~node] : branches[node].summary;
  }

  // The output of a leaf, without any linear terms.
  double constant_of(std::size_t leaf) const {
    const bool is_flat = !linear_leaves.empty() && linear_leaves[leaf].terms.empty();
    return is_flat ? linear_leaves[leaf].constant : leaves[leaf].value;
  }

  // Throws unless this is one binary tree on features below `n_features`. Its values must be
  // finite, except in linear leaves.
  void check(std::size_t n_features) const;

  // The features of the numerical splits above a leaf, each with the last of its thresholds.
  using Path = std::map<std::uint32_t, double>;
  void for_each_path(const std::function<void(std::size_t leaf, const Path&)>& use) const;
  // For a file that lacks the centres of linear terms: the paths' thresholds stand in for them.
  void guess_centres();
};

class TreeBuilder {
 public:
  // Makes room for `n_splits`.
  TreeBuilder(NodeSummary root, std::size_t n_splits);

  // The left child keeps the leaf's number. Returns the right child's.
  std::size_t split(std::size_t leaf, Condition condition, double gain, NodeSummary left,
                    NodeSummary right);

  Tree finish() && { return std::move(tree_); }

 private:
  Tree tree_;
  std::vector<std::size_t> parents_;  // each leaf's branch
};

}  // namespace silvic
