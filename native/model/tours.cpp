#include "model/tours.hpp"

#include <algorithm>
#include <utility>

#include "model/row_block.hpp"
#include "numeric/require.hpp"

namespace silvic::shapley {
namespace {

// A thread keeps this many products at most: 256 MiB for a block of rows.
constexpr std::size_t kMaxProducts = std::size_t{1} << 20;

// `last_edge` has an entry for each slot, and is all -1 before and after.
Tour plan_tour(const Tree& tree, std::span<const std::uint32_t> used,
               std::vector<std::int32_t>& last_edge) {
  struct Pending {
    std::int32_t branch;
    bool is_left;
    std::int32_t edge = -1;  // set on the way down
    std::int32_t earlier_edge = -1;
  };
  Tour tour;
  std::vector<Pending> stack;
  if (!tree.branches.empty()) stack = {{0, false}, {0, true}};
  std::uint32_t depth = 0;
  std::uint32_t n_features = 0;
  while (!stack.empty()) {
    Pending& top = stack.back();
    const Branch& branch = tree.branches[top.branch];
    const std::uint32_t slot = slot_of(used, branch.condition.feature);
    if (top.edge >= 0) {
      tour.moves.push_back({static_cast<std::uint32_t>(top.edge), false});
      last_edge[slot] = top.earlier_edge;
      n_features -= top.earlier_edge < 0 ? 1 : 0;
      --depth;
      stack.pop_back();
      continue;
    }
    top.edge = static_cast<std::int32_t>(tour.edges.size());
    top.earlier_edge = std::exchange(last_edge[slot], top.edge);
    const Edge* earlier = top.earlier_edge < 0 ? nullptr : &tour.edges[top.earlier_edge];
    n_features += earlier == nullptr ? 1 : 0;
    const std::int32_t child = top.is_left ? branch.left : branch.right;
    require(branch.summary.count > 0, "contributions need row counts, and a split has none");
    const double share =
        static_cast<double>(tree.summary(child).count) / static_cast<double>(branch.summary.count);
    tour.edges.push_back({&branch.condition, slot, ++depth, earlier ? earlier->depth : 0,
                          earlier ? earlier->place : n_features - 1, n_features, top.is_left, share,
                          earlier ? earlier->z() : 1, child < 0 ? tree.constant_of(~child) : 1});
    tour.moves.push_back({static_cast<std::uint32_t>(top.edge), true});
    tour.depth = std::max<std::size_t>(tour.depth, depth);
    tour.most_features = std::max<std::size_t>(tour.most_features, n_features);
    if (child >= 0) stack.insert(stack.end(), {{child, false}, {child, true}});
  }
  return tour;
}

double mean_output(const Tree& tree) {
  if (tree.branches.empty()) return tree.constant_of(0);
  const auto n_rows = static_cast<double>(tree.branches[0].summary.count);
  double mean = 0;
  for (std::size_t leaf = 0; leaf < tree.leaves.size(); ++leaf) {
    mean += static_cast<double>(tree.leaves[leaf].count) / n_rows * tree.constant_of(leaf);
  }
  return mean;
}

}  // namespace

Plan::Plan(const Ensemble& model, std::size_t output)
    : trees(model.output(output)), used(trees.used_features()), mean(model.intercept[output]) {
  std::vector<std::int32_t> last_edge(used.size(), -1);
  for (const auto& tree : trees.trees) {
    Tour& tour = tours.emplace_back(plan_tour(*tree, used, last_edge));
    mean += mean_output(*tree);
    const std::size_t n_points = (tour.most_features + 1) / 2;
    n_products = std::max(n_products, (tour.depth + 1) * n_points);
    require(n_products <= kMaxProducts,
            "a tree is too deep for contributions: its depth times the features on one path "
            "is over 2,097,152");
    if (!rules.contains(n_points)) rules[n_points] = gauss_legendre(n_points);
    tour.points = rules[n_points];
    depth = std::max(depth, tour.depth);
  }
}

}  // namespace silvic::shapley
