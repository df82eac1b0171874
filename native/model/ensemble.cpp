#include "model/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "data/table.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

// After an ordered category's levels get new codes, moves the threshold to just above the new code
// of the last level that goes left. A threshold beyond all levels stays.
void move_threshold(double& threshold, const std::map<std::uint32_t, std::uint32_t>& codes) {
  if (!(threshold >= 0 && threshold < static_cast<double>(codes.size()))) return;
  const auto found = codes.find(static_cast<std::uint32_t>(threshold));
  require(found != codes.end(), "a split uses a level that is not listed");
  threshold = found->second + 0.5;
}

std::shared_ptr<const Tree> scaled(Tree tree, double factor) {
  for (Branch& branch : tree.branches) {
    branch.summary.value *= factor;
    branch.gain *= factor;
  }
  for (NodeSummary& leaf : tree.leaves) leaf.value *= factor;
  for (LinearLeaf& leaf : tree.linear_leaves) {
    leaf.constant *= factor;
    for (LinearLeaf::Term& term : leaf.terms) term.coefficient *= factor;
  }
  for (double& value : tree.vectors) value *= factor;
  tree.shrinkage *= factor;
  return std::make_shared<const Tree>(std::move(tree));
}

bool have_one_shape(const Tree& one, const Tree& other) {
  const auto key = [](const Branch& own) {
    const Condition& test = own.condition;
    return std::tie(own.left, own.right, test.feature, test.threshold, test.missing,
                    test.missing_left, test.levels.words);
  };
  return other.linear_leaves.empty() &&
         std::ranges::equal(one.branches, other.branches, {}, key, key);
}

}  // namespace

Ensemble::Ensemble(std::size_t feature_count, Link output_link, std::vector<double> start)
    : n_features(feature_count), link(std::move(output_link)), intercept(std::move(start)) {
  require(n_features >= 1 && n_features <= kMaxColumns, "the number of features is out of range");
  require(link.curve <= Curve::sorted && link.scale > 0 && link.scale < kInfinity,
          "the link is unknown");
  const auto is_own = [](Curve curve) {
    return curve <= Curve::signed_square && curve != Curve::softmax;
  };
  require(link.curves.empty() ||
              (link.curves.size() == intercept.size() && std::ranges::all_of(link.curves, is_own)),
          "the outputs' links are unknown");
  require(!intercept.empty(), "a model needs at least one output");
  require(
      std::all_of(intercept.begin(), intercept.end(), [](double x) { return std::isfinite(x); }),
      "the intercept is not finite");
}

void Ensemble::check_iterations() const {
  require(trees.size() % trees_per_iteration() == 0, "the last iteration is incomplete");
  for (const auto& tree : trees) {
    require(tree->width() == (has_vector_leaves() ? n_outputs() : 0),
            "the trees differ in the number of their leaves' values");
  }
}

Ensemble Ensemble::separated() const {
  if (!has_vector_leaves()) return *this;
  Ensemble apart(n_features, link, intercept);
  for (const auto& tree : trees) {
    for (std::size_t k = 0; k < n_outputs(); ++k)
      apart.trees.push_back(std::make_shared<const Tree>(tree->output(k)));
  }
  return apart;
}

Ensemble Ensemble::joined() const {
  if (has_vector_leaves()) return *this;
  Ensemble together(n_features, link, intercept);
  const auto width = static_cast<double>(n_outputs());
  for (std::size_t iteration = 0; iteration < n_iterations(); ++iteration) {
    Tree tree = *trees[tree_of(iteration, 0)];
    tree.vectors.resize(tree.leaves.size() * n_outputs());
    for (std::size_t k = 0; k < n_outputs(); ++k) {
      const Tree& own = *trees[tree_of(iteration, k)];
      require(have_one_shape(tree, own), "the trees of an iteration differ in their splits");
      for (std::size_t leaf = 0; leaf < own.leaves.size(); ++leaf)
        tree.vectors[leaf * n_outputs() + k] = own.leaves[leaf].value;
    }
    for (NodeSummary& leaf : tree.leaves) leaf = {0, leaf.weight * width, leaf.count};
    for (Branch& branch : tree.branches) {
      branch.summary = {0, branch.summary.weight * width, branch.summary.count};
      branch.gain = std::min(branch.gain * width, std::numeric_limits<double>::max());
    }
    tree.check(n_features);
    together.trees.push_back(std::make_shared<const Tree>(std::move(tree)));
  }
  return together;
}

Ensemble Ensemble::blend(std::span<const Ensemble> models, std::span<const double> weights) {
  require(!models.empty() && models.size() == weights.size(), "each model needs one weight");
  const std::size_t n_outputs = models[0].n_outputs();
  Ensemble sum(1, models[0].link, std::vector<double>(n_outputs));
  std::multimap<double, std::shared_ptr<const Tree>> by_progress;  // ties keep their order
  for (std::size_t m = 0; m < models.size(); ++m) {
    const Ensemble& model = models[m];
    require(model.link == sum.link && model.n_outputs() == n_outputs && !model.link.averages,
            "the models differ in their link or outputs");
    require(weights[m] > 0 && weights[m] <= 1, "a model's weight is not a share");
    sum.n_features = std::max(sum.n_features, model.n_features);
    for (std::size_t k = 0; k < n_outputs; ++k) sum.intercept[k] += weights[m] * model.intercept[k];
    for (std::size_t t = 0; t < model.trees.size(); ++t) {
      const auto done = static_cast<double>(t - t % model.trees_per_iteration());
      by_progress.emplace(done / static_cast<double>(model.trees.size()),
                          scaled(*model.trees[t], weights[m]));
    }
  }
  for (auto& [progress, tree] : by_progress) sum.trees.push_back(std::move(tree));
  sum.check_iterations();
  return sum;
}

Ensemble Ensemble::first(std::size_t n) const {
  require(n <= n_iterations(), "the model has fewer iterations");
  Ensemble head(n_features, link, intercept);
  const auto kept = std::span(trees).first(n * trees_per_iteration());
  head.trees.assign(kept.begin(), kept.end());
  return head;
}

Ensemble Ensemble::picked(const Factors& by_iteration) const {
  Ensemble some(n_features, link, std::vector<double>(n_outputs()));
  for (const auto& [iteration, factor] : by_iteration) {
    require(iteration < n_iterations(), "the model has fewer iterations");
    const std::size_t n = trees_per_iteration();
    for (const auto& tree : std::span(trees).subspan(iteration * n, n))
      some.trees.push_back(factor == 1 ? tree : scaled(*tree, factor));
  }
  return some;
}

Ensemble Ensemble::with_leaf_values(const LeafValues& by_tree) const {
  Ensemble changed = *this;
  for (const auto& [index, values] : by_tree) {
    require(index < trees.size() && !has_vector_leaves() &&
                values.size() == trees[index]->leaves.size(),
            "each leaf of a tree needs one value");
    Tree tree = *trees[index];
    for (std::size_t leaf = 0; leaf < values.size(); ++leaf) tree.leaves[leaf].value = values[leaf];
    tree.check(n_features);
    changed.trees[index] = std::make_shared<const Tree>(std::move(tree));
  }
  return changed;
}

Ensemble Ensemble::output(std::size_t k) const {
  require(k < n_outputs(), "the model has fewer outputs");
  Ensemble one(n_features, link.curves.empty() ? link : Link{link.curves[k]}, {intercept[k]});
  if (link.curve == Curve::sorted) one.link.curve = Curve::identity;
  for (std::size_t i = 0; i < n_iterations(); ++i) {
    one.trees.push_back(has_vector_leaves() ? std::make_shared<const Tree>(trees[i]->output(k))
                                            : trees[tree_of(i, k)]);
  }
  return one;
}

void Ensemble::extend(const Ensemble& more) {
  require(more.n_features == n_features && more.n_outputs() == n_outputs(),
          "the models differ in features or outputs");
  require(trees.empty() || more.trees.empty() || more.has_vector_leaves() == has_vector_leaves(),
          "only one of the models has vector leaves");
  trees.insert(trees.end(), more.trees.begin(), more.trees.end());
}

Ensemble Ensemble::without_intercept() const {
  require(!trees.empty(), "the model has no trees");
  Ensemble folded = *this;
  if (has_vector_leaves()) {
    Tree tree = *trees[0];
    for (std::size_t i = 0; i < tree.vectors.size(); ++i)
      tree.vectors[i] += intercept[i % n_outputs()];
    tree.shrinkage = 1;
    folded.trees[0] = std::make_shared<const Tree>(std::move(tree));
    std::ranges::fill(folded.intercept, 0);
  }
  for (std::size_t k = 0; k < n_outputs(); ++k) {
    const double offset = std::exchange(folded.intercept[k], 0);
    if (offset == 0) continue;
    Tree tree = *trees[k];
    for (Branch& branch : tree.branches) branch.summary.value += offset;
    for (NodeSummary& leaf : tree.leaves) leaf.value += offset;
    for (LinearLeaf& leaf : tree.linear_leaves) leaf.constant += offset;
    tree.shrinkage = 1;
    folded.trees[k] = std::make_shared<const Tree>(std::move(tree));
  }
  return folded;
}

std::vector<double> Ensemble::sample_advice() const {
  std::vector<double> advice(trees_per_iteration());
  for (std::size_t k = 0; k < advice.size() && !trees.empty(); ++k) {
    advice[k] = trees[trees.size() - advice.size() + k]->sample_advice;
  }
  return advice;
}

Ensemble Ensemble::with_sample_advice(const std::vector<double>& advice) const {
  require(!trees.empty() && advice.size() == trees_per_iteration(),
          "each tree of an iteration needs one sample share");
  Ensemble changed = *this;
  for (std::size_t k = 0; k < advice.size(); ++k) {
    auto& shared = changed.trees[trees.size() - advice.size() + k];
    Tree tree = *shared;
    tree.sample_advice = advice[k];
    tree.check(n_features);
    shared = std::make_shared<const Tree>(std::move(tree));
  }
  return changed;
}

Ensemble Ensemble::recoded(const Recoding& recoding) const {
  Ensemble changed = *this;
  if (recoding.empty()) return changed;
  for (auto& shared : changed.trees) {
    Tree tree = *shared;
    for (Branch& branch : tree.branches) {
      const auto codes = recoding.find(branch.condition.feature);
      if (codes == recoding.end()) continue;
      if (branch.condition.levels.empty()) {
        move_threshold(branch.condition.threshold, codes->second);
        continue;
      }
      for (const std::uint32_t code : std::exchange(branch.condition.levels, {}).codes()) {
        const auto found = codes->second.find(code);
        require(found != codes->second.end(), "a split uses a level that is not listed");
        branch.condition.levels.insert(found->second);
      }
    }
    shared = std::make_shared<const Tree>(std::move(tree));
  }
  return changed;
}

bool Ensemble::has_linear_leaves() const {
  return std::ranges::any_of(trees, [](const auto& tree) { return !tree->linear_leaves.empty(); });
}

std::vector<double> Ensemble::centres() const {
  std::vector<double> all;
  for (const auto& tree : trees) {
    for (const LinearLeaf& leaf : tree->linear_leaves) {
      for (const LinearLeaf::Term& term : leaf.terms) all.push_back(term.centre);
    }
  }
  return all;
}

Ensemble Ensemble::with_centres(std::span<const double> given) const {
  require(given.size() == centres().size(), "each linear term needs one centre");
  Ensemble changed = *this;
  const double* next = given.data();
  for (auto& shared : changed.trees) {
    Tree tree = *shared;
    for (LinearLeaf& leaf : tree.linear_leaves) {
      for (LinearLeaf::Term& term : leaf.terms) term.centre = *next++;
    }
    tree.check(n_features);
    shared = std::make_shared<const Tree>(std::move(tree));
  }
  return changed;
}

std::vector<std::uint32_t> Ensemble::used_features() const {
  std::vector<std::uint32_t> used;
  for (const auto& tree : trees) {
    for (const Branch& branch : tree->branches) used.push_back(branch.condition.feature);
    for (const LinearLeaf& leaf : tree->linear_leaves) {
      for (const LinearLeaf::Term& term : leaf.terms) used.push_back(term.feature);
    }
  }
  std::sort(used.begin(), used.end());
  return {used.begin(), std::unique(used.begin(), used.end())};
}

std::vector<double> Ensemble::importances(bool by_gain) const {
  std::vector<double> totals(n_features);
  for (const auto& tree : trees) {
    for (const Branch& branch : tree->branches) {
      totals[branch.condition.feature] += by_gain ? branch.gain : 1;
    }
  }
  return totals;
}

}  // namespace silvic
