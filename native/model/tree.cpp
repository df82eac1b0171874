#include "model/tree.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "numeric/require.hpp"

namespace silvic {
namespace {

void check_summary(const NodeSummary& summary) {
  require(std::isfinite(summary.value) && std::isfinite(summary.weight) && summary.count >= 0,
          "a node has an impossible value, weight or count");
}

void check_linear(const LinearLeaf& leaf, std::size_t n_features) {
  for (const LinearLeaf::Term& term : leaf.terms) {
    require(std::isfinite(term.centre) && term.low <= term.high,
            "a linear leaf has an impossible centre or range");
    require(term.feature < n_features, "a linear leaf uses a feature that doesn't exist");
  }
}

}  // namespace

std::vector<std::uint32_t> LevelSet::codes() const {
  std::vector<std::uint32_t> all;
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint32_t word = words[i]; word != 0; word &= word - 1) {
      all.push_back(static_cast<std::uint32_t>(32 * i + std::countr_zero(word)));
    }
  }
  return all;
}

void Tree::check(std::size_t n_features) const {
  require(std::ssize(leaves) <= kMaxLeaves, "a tree has more than 131,072 leaves");
  require(std::isfinite(shrinkage), "a tree's shrinkage is not finite");
  require(sample_advice >= 0 && sample_advice <= 1, "a tree's sample share is not from 0 to 1");
  require(linear_leaves.empty() || linear_leaves.size() == leaves.size(),
          "only some of a tree's leaves are linear");
  for (const LinearLeaf& leaf : linear_leaves) check_linear(leaf, n_features);
  require(leaves.size() == branches.size() + 1, "a tree has the wrong number of leaves");
  for (const NodeSummary& leaf : leaves) check_summary(leaf);
  require(vectors.size() % leaves.size() == 0 && (vectors.empty() || linear_leaves.empty()) &&
              std::ranges::all_of(vectors, [](double value) { return std::isfinite(value); }),
          "a tree's vector leaves are damaged");
  // The branches have exactly as many children as there are nodes below the root. So if no node is
  // a child twice, every node is reached.
  std::vector<bool> reached(branches.size() + leaves.size());
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const Branch& branch = branches[i];
    check_summary(branch.summary);
    require(branch.condition.feature < n_features, "a split uses a feature that doesn't exist");
    require(!std::isnan(branch.condition.threshold) && std::isfinite(branch.gain),
            "a split has an impossible threshold or gain");
    for (const std::int32_t child : {branch.left, branch.right}) {
      const auto index = static_cast<std::size_t>(child < 0 ? ~child : child);
      require(child < 0 ? index < leaves.size() : index > i && index < branches.size(),
              "a split's child is out of range");
      const std::size_t node = child < 0 ? branches.size() + index : index;
      require(!reached[node], "a node has two parents");
      reached[node] = true;
    }
  }
}

std::vector<double> Tree::values_at(std::span<const std::size_t> numbers) const {
  const std::size_t n = width();
  std::vector<double> values(numbers.size() * std::max<std::size_t>(n, 1));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    values[i] = leaves[numbers[i]].value;
    for (std::size_t k = 0; k < n; ++k)
      values[k * numbers.size() + i] = vectors[numbers[i] * n + k];
  }
  return values;
}

Tree Tree::output(std::size_t k) const {
  Tree one{branches, leaves, {}, shrinkage, sample_advice};
  const auto n_outputs = static_cast<double>(width());
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    one.leaves[leaf].value = vector_of(leaf)[k];
    one.leaves[leaf].weight /= n_outputs;
  }
  for (std::size_t i = branches.size(); i-- > 0;) {
    Branch& branch = one.branches[i];
    const NodeSummary left = one.summary(branch.left);
    const NodeSummary right = one.summary(branch.right);
    const double rows = static_cast<double>(left.count) + static_cast<double>(right.count);
    const double share = static_cast<double>(left.count) / std::max(rows, 1.0);
    branch.summary.value = share * left.value + (1 - share) * right.value;
    branch.summary.weight /= n_outputs;
    branch.gain /= n_outputs;
  }
  return one;
}

void Tree::for_each_path(const std::function<void(std::size_t, const Path&)>& use) const {
  struct Visit {
    std::int32_t node;
    bool is_over = false;
    std::optional<double> earlier = std::nullopt;  // the threshold that this branch replaced
  };
  Path path;
  std::vector<Visit> stack{{branches.empty() ? ~0 : 0}};
  while (!stack.empty()) {
    const Visit visit = stack.back();
    stack.pop_back();
    if (visit.node < 0) {
      use(~visit.node, path);
      continue;
    }
    const Branch& branch = branches[visit.node];
    const std::uint32_t feature = branch.condition.feature;
    if (visit.is_over) {
      path.erase(feature);
      if (visit.earlier) path[feature] = *visit.earlier;
      continue;
    }
    if (branch.condition.levels.empty()) {
      const auto [at, is_new] = path.try_emplace(feature, 0);
      stack.push_back({visit.node, true, is_new ? std::nullopt : std::optional(at->second)});
      // A split that only sets missing values apart has a threshold beyond all values.
      if (std::abs(branch.condition.threshold) < 1e300) at->second = branch.condition.threshold;
    }
    stack.insert(stack.end(), {{branch.right}, {branch.left}});
  }
}

void Tree::guess_centres() {
  if (linear_leaves.empty()) return;
  for_each_path([&](std::size_t leaf, const Path& path) {
    for (LinearLeaf::Term& term : linear_leaves[leaf].terms) {
      if (const auto at = path.find(term.feature); at != path.end()) term.centre = at->second;
    }
  });
}

TreeBuilder::TreeBuilder(NodeSummary root, std::size_t n_splits) {
  tree_.branches.reserve(n_splits);
  tree_.leaves.reserve(n_splits + 1);
  parents_.reserve(n_splits + 1);
  tree_.leaves.push_back(root);
  parents_.push_back(0);
}

std::size_t TreeBuilder::split(std::size_t leaf, Condition condition, double gain, NodeSummary left,
                               NodeSummary right) {
  const std::size_t branch = tree_.branches.size();
  const auto link = [](std::size_t to_leaf) { return ~static_cast<std::int32_t>(to_leaf); };
  if (branch > 0) {
    Branch& parent = tree_.branches[parents_[leaf]];
    (parent.left == link(leaf) ? parent.left : parent.right) = static_cast<std::int32_t>(branch);
  }
  const std::size_t new_leaf = tree_.leaves.size();
  tree_.branches.push_back(
      {std::move(condition), link(leaf), link(new_leaf), gain, tree_.leaves[leaf]});
  tree_.leaves[leaf] = left;
  tree_.leaves.push_back(right);
  parents_[leaf] = branch;
  parents_.push_back(branch);
  return new_leaf;
}

}  // namespace silvic
