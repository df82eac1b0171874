#include "model/contributions.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "model/row_block.hpp"
#include "numeric/isa.hpp"
#include "numeric/quadrature.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kLanes = 32;
// A thread keeps this many Lanes at most: 256 MiB.
constexpr std::size_t kMaxProducts = std::size_t{1} << 20;

using Lanes = std::array<double, kLanes>;

// The step from a branch to a child at `depth`. The root has depth 0.
struct Edge {
  const Condition* condition;
  std::uint32_t slot;
  std::uint32_t depth;
  std::uint32_t earlier;  // the depth of the last edge above on this feature, or 0
  bool is_left;
  double share;  // of the branch's training rows
  double z_before;
  const NodeSummary* leaf;  // null if the child is a branch

  double z() const { return z_before * share; }
};

// A depth-first walk, in which each edge is taken down and later up.
struct Tour {
  struct Move {
    std::uint32_t edge;
    bool is_down;
  };

  std::vector<Edge> edges;
  std::vector<Move> moves;
  std::size_t depth = 0;
  std::size_t most_features = 0;  // distinct ones on one path
  std::span<const QuadraturePoint> points;
};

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
  std::size_t n_features = 0;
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
                          top.is_left, share, earlier ? earlier->z() : 1,
                          child < 0 ? &tree.leaves[~child] : nullptr});
    tour.moves.push_back({static_cast<std::uint32_t>(top.edge), true});
    tour.depth = std::max<std::size_t>(tour.depth, depth);
    tour.most_features = std::max(tour.most_features, n_features);
    if (child >= 0) stack.insert(stack.end(), {{child, false}, {child, true}});
  }
  return tour;
}

// One thread's memory for a walk.
struct Path {
  // By depth and point: the product on the way down, then the sum over the leaves below.
  std::vector<Lanes> products;
  std::vector<Lanes> passes;  // by depth: o for that edge's feature
  std::vector<Lanes> totals;  // by slot
};

SILVIC_LOOP Lanes sides_of(const Condition& condition, const double* values) {
  Lanes left{};
  if (!condition.is_plain()) {
    for (std::size_t i = 0; i < kLanes; ++i) left[i] = condition.goes_left(values[i]) ? 1 : 0;
    return left;
  }
  const double if_nan = condition.goes_left(std::numeric_limits<double>::quiet_NaN()) ? 1 : 0;
  for (std::size_t i = 0; i < kLanes; ++i) {
    const double otherwise = std::isnan(values[i]) ? if_nan : 0;
    left[i] = values[i] <= condition.threshold ? 1 : otherwise;
  }
  return left;
}

// Swaps the feature's old factor in the product for its new one. Going right, the parent's
// product is used for the last time, so its place takes the left child's sum.
SILVIC_LOOP void go_down(const Edge& edge, std::span<const QuadraturePoint> points,
                         const double* values, Path& path) {
  const Lanes before = path.passes[edge.earlier];
  Lanes now = sides_of(*edge.condition, values + edge.slot * kLanes);
  const double side = edge.is_left ? 1 : 0;
  for (std::size_t i = 0; i < kLanes; ++i) now[i] = now[i] == side ? before[i] : 0;
  path.passes[edge.depth] = now;
  const double value = edge.leaf != nullptr ? edge.leaf->value : 1;
  for (std::size_t q = 0; q < points.size(); ++q) {
    const double t = points[q].t;
    const double scale = value / (edge.z_before * (1 - t) + t);
    const double failed = edge.share * value;
    const double fails = edge.z() * (1 - t) * scale;
    const double gain_if_passing = t * scale;
    double* __restrict parent = path.products[(edge.depth - 1) * points.size() + q].data();
    double* __restrict child = path.products[edge.depth * points.size() + q].data();
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double factor = (before[i] != 0 ? fails : failed) + now[i] * gain_if_passing;
      const double product = parent[i];
      parent[i] = edge.is_left ? product : child[i];
      child[i] = product * factor;
    }
  }
}

// The leaves below were credited with the earlier edge's (o - z) / f, which this one replaces.
SILVIC_LOOP void go_up(const Edge& edge, std::span<const QuadraturePoint> points, Path& path) {
  const Lanes now = path.passes[edge.depth];
  Lanes integral{};
  for (std::size_t q = 0; q < points.size(); ++q) {
    const auto [t, weight] = points[q];
    const double earlier = (1 - edge.z_before) / (edge.z_before * (1 - t) + t);
    const double passes = weight * ((1 - edge.z()) / (edge.z() * (1 - t) + t) - earlier);
    const double fails = weight * (-1 / (1 - t) - earlier);
    double* __restrict parent = path.products[(edge.depth - 1) * points.size() + q].data();
    const double* __restrict child = path.products[edge.depth * points.size() + q].data();
    for (std::size_t i = 0; i < kLanes; ++i) {
      integral[i] += child[i] * (now[i] != 0 ? passes : fails);
    }
    if (edge.is_left) continue;
    for (std::size_t i = 0; i < kLanes; ++i) parent[i] += child[i];
  }
  const Lanes before = path.passes[edge.earlier];
  for (std::size_t i = 0; i < kLanes; ++i) path.totals[edge.slot][i] += before[i] * integral[i];
}

SILVIC_LOOP void take_tour(const Tour& tour, const double* values, Path* path) {
  Lanes ones{};
  ones.fill(1);
  path->passes[0] = ones;
  std::fill_n(path->products.begin(), tour.points.size(), ones);
  for (const auto [edge, is_down] : tour.moves) {
    if (is_down) {
      go_down(tour.edges[edge], tour.points, values, *path);
    } else {
      go_up(tour.edges[edge], tour.points, *path);
    }
  }
}

double mean_output(const Tree& tree) {
  if (tree.branches.empty()) return tree.leaves[0].value;
  const auto n_rows = static_cast<double>(tree.branches[0].summary.count);
  double mean = 0;
  for (const NodeSummary& leaf : tree.leaves) {
    mean += static_cast<double>(leaf.count) / n_rows * leaf.value;
  }
  return mean;
}

struct Plan {
  explicit Plan(const Ensemble& model) : used(model.used_features()), means(model.intercept) {
    std::vector<std::int32_t> last_edge(used.size(), -1);
    for (const auto& tree : model.trees) {
      require(tree->linear_leaves.empty(), "contributions are not defined for linear leaves");
      const std::size_t output = tours.size() % model.n_outputs();
      Tour& tour = tours.emplace_back(plan_tour(*tree, used, last_edge));
      means[output] += mean_output(*tree);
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

  std::vector<std::uint32_t> used;
  std::vector<double> means;
  std::map<std::size_t, std::vector<QuadraturePoint>> rules;
  std::vector<Tour> tours;
  std::size_t n_products = 0;
  std::size_t depth = 0;
};

}  // namespace

void find_contributions(const Ensemble& model, const Table& table, std::span<const Row> rows,
                        double* out, Threads threads) {
  require(table.n_columns() == model.n_features, "X has the wrong number of features");
  table.check(rows);
  const Plan plan(model);
  const std::size_t n_outputs = model.n_outputs();
  const std::size_t width = model.n_features + 1;
  threads = threads.for_work(100 * rows.size() * plan.tours.size());
  std::vector<RowBlock> blocks(threads.count(), RowBlock(plan.used, kLanes));
  std::vector<Path> paths(threads.count());
  threads.run_blocks(rows.size(), kLanes, [&](auto begin, auto end, auto worker) {
    const double* values = blocks[worker].load(table, rows.subspan(begin, end - begin));
    std::fill(out + begin * n_outputs * width, out + end * n_outputs * width, 0);
    Path& path = paths[worker];
    path.products.resize(plan.n_products);
    path.passes.resize(plan.depth + 1);
    for (std::size_t k = 0; k < n_outputs; ++k) {
      path.totals.assign(plan.used.size(), Lanes{});
      for (std::size_t t = k; t < plan.tours.size(); t += n_outputs) {
        if (t % 16 == 0) check_interrupt();
        vectorized<take_tour>(plan.tours[t], values, &path);
      }
      for (std::size_t row = begin; row < end; ++row) {
        double* own = out + (row * n_outputs + k) * width;
        for (std::size_t slot = 0; slot < plan.used.size(); ++slot) {
          own[plan.used[slot]] += path.totals[slot][row - begin];
        }
        own[width - 1] += plan.means[k];
      }
    }
  });
}

}  // namespace silvic
