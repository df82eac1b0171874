#include "learner/renewal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "numeric/require.hpp"

namespace silvic {
namespace {

// A gain below this share of the node's own score is floating-point error.
constexpr double kGainNoise = 1e-13;

// In the units of LeafRule, apart from the weight.
struct RenewedNode {
  double gradient = 0;
  double hessian = 0;
  double weight = 0;
  std::int64_t count = 0;
  double output = 0;
  Bounds bounds;
  double gain = 0;
  bool is_split = false;
};

std::vector<RenewedNode> sum_upward(const GrownTree& grown, const LeafSums& sums, Scales scales) {
  std::vector<Sums> exact(grown.n_nodes());
  for (std::size_t leaf = 0; leaf < grown.node_of_leaf.size(); ++leaf) {
    Sums& total = exact[grown.node_of_leaf[leaf]];
    total = total + sums.of_leaf[leaf];
  }
  for (std::size_t k = grown.branches.size(); k-- > 0;) {
    exact[grown.branches[k].node] = exact[2 * k + 1] + exact[2 * k + 2];
  }
  std::vector<RenewedNode> nodes(exact.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].count = exact[i].count;
    nodes[i].weight = sums.hessian_grid.decode(exact[i].hessian);
    nodes[i].hessian = nodes[i].weight * scales.hessian;
    nodes[i].gradient = sums.gradient_grid.decode(exact[i].gradient) * scales.gradient;
  }
  return nodes;
}

// Removes each split that has a child below the least size, and the splits
// under it. Returns their share of the gain that the search found.
double check_sizes(const GrownTree& grown, LeafSize least, std::vector<RenewedNode>& nodes) {
  const auto large_enough = [&](const RenewedNode& node) {
    return node.weight > 0 && node.weight >= least.weight && node.count >= least.rows;
  };
  double promised = 0;
  double refused = 0;
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const auto& [node, split, left_blend_rows, direction] = grown.branches[k];
    const bool is_reached = node == 0 || nodes[grown.branches[(node - 1) / 2].node].is_split;
    nodes[node].is_split =
        is_reached && large_enough(nodes[2 * k + 1]) && large_enough(nodes[2 * k + 2]);
    promised += split.gain;
    if (!nodes[node].is_split) refused += split.gain;
  }
  return refused > 0 ? refused / promised : 0;
}

// `extra_l2_factor` brings a split's own penalty into the rule's units.
void find_outputs(const GrownTree& grown, LeafRule rule, double extra_l2_factor, bool are_locations,
                  std::vector<RenewedNode>& nodes) {
  if (nodes[0].weight > 0) nodes[0].output = rule.raw(nodes[0].gradient, nodes[0].hessian);
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const GrownTree::Branch& branch = grown.branches[k];
    const RenewedNode& node = nodes[branch.node];
    RenewedNode& left = nodes[2 * k + 1];
    RenewedNode& right = nodes[2 * k + 2];
    left.output = right.output = node.output;
    if (!node.is_split) continue;
    const LeafRule own = rule.with_more_l2(branch.split.extra_l2 * extra_l2_factor);
    const auto output = [&](const RenewedNode& child, double rows) {
      return node.bounds.confine(own.output(child.gradient, child.hessian, rows, node.output));
    };
    const double rows = as_double(node.count);
    const double left_rows =
        grown.is_from_sample ? blend_rows(left.weight, rows / node.weight) : branch.left_blend_rows;
    left.output = output(left, left_rows);
    right.output = output(right, rows - left_rows);
    if (branch.direction * (left.output - right.output) > 0) {
      // The children break a monotone constraint, so both get one output. Newton steps do that only
      // through noise, are close together, and take their mean. Medians or quantiles may be far
      // apart, and the best common value for those is the parent's.
      left.output = right.output = are_locations ? node.output : (left.output + right.output) / 2;
    }
    const auto bounds = node.bounds.divide(branch.direction, left.output, right.output);
    left.bounds = bounds[0];
    right.bounds = bounds[1];
  }
}

// Sets the node's gain, and returns the score that its children had to exceed.
double measure_gain(LeafRule rule, double extra_l2, RenewedNode& node, const RenewedNode& left,
                    const RenewedNode& right) {
  const LeafRule own = rule.with_more_l2(extra_l2);
  const double shift = rule.shift(node.gradient, node.hessian, as_double(node.count), node.output);
  node.gain = own.score(left.gradient, left.hessian, left.output) +
              own.score(right.gradient, right.hessian, right.output) - shift;
  return shift;
}

void take_back_splits(const GrownTree& grown, LeafRule rule, double min_gain,
                      std::vector<RenewedNode>& nodes) {
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const GrownTree::Branch& branch = grown.branches[k];
    RenewedNode& node = nodes[branch.node];
    RenewedNode& left = nodes[2 * k + 1];
    RenewedNode& right = nodes[2 * k + 2];
    const double shift = measure_gain(rule, branch.split.extra_l2, node, left, right);
    node.is_split &= node.gain > std::max(min_gain, kGainNoise * std::abs(shift));
    if (node.is_split) continue;
    left.is_split = right.is_split = false;
    left.output = right.output = node.output;
  }
}

// For losses whose outputs are medians or quantiles of the residuals. It replaces each node's sums
// by ones whose Newton step is that value, so that the usual code can smooth and bound the outputs.
// The penalties act on Huber's loss only, since they would bias a quantile.
template <class Locate>
void refit(const GrownTree& grown, const Locate& locate, Location location,
           const TreeParams& params, const Penalties& penalties, double extra_l2_factor,
           std::vector<RenewedNode>& nodes) {
  // Where no leaf depends on them, inner nodes take the mean of their leaves, which is quicker.
  const bool needs_inner =
      params.path_smooth > 0 ||
      std::ranges::any_of(grown.branches, [](const auto& branch) { return branch.direction != 0; });
  std::vector<std::size_t> wanted{0};
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    if (nodes[grown.branches[k].node].is_split) wanted.insert(wanted.end(), {2 * k + 1, 2 * k + 2});
  }
  std::erase_if(wanted, [&](std::size_t node) { return nodes[node].is_split && !needs_inner; });
  const std::vector<double> locations = locate(wanted);
  for (RenewedNode& node : nodes) node.hessian = node.weight;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    nodes[wanted[i]].gradient = -locations[i] * nodes[wanted[i]].weight;
  }
  for (std::size_t k = grown.branches.size(); k-- > 0 && !needs_inner;) {
    RenewedNode& node = nodes[grown.branches[k].node];
    if (node.is_split) node.gradient = nodes[2 * k + 1].gradient + nodes[2 * k + 2].gradient;
  }
  const bool is_penalized = location.huber_delta > 0;
  const LeafRule rule(params, penalties, {});
  find_outputs(grown, is_penalized ? rule : rule.without_shrinkage(),
               is_penalized ? extra_l2_factor : 0, true, nodes);
}

double share_of_gain_held(const GrownTree& grown, const std::vector<RenewedNode>& nodes) {
  double promised = 0;
  double held = 0;
  for (const GrownTree::Branch& branch : grown.branches) {
    promised += branch.split.gain;
    if (nodes[branch.node].is_split) held += nodes[branch.node].gain;
  }
  return promised > 0 && std::isfinite(held / promised) ? held / promised : 0;
}

// `unseen_left` is the side of a NaN if training had none, unless that is to be read as zero.
Condition condition_of(const Split& split, const Feature& feature,
                       std::optional<bool> unseen_left) {
  Condition condition;
  condition.feature = static_cast<std::uint32_t>(feature.source);
  if (feature.mapper.is_categorical()) {
    for (const Bin bin : split.levels) condition.levels.insert(feature.mapper.code_of(bin));
    condition.missing = Missing::nan;
    return condition;
  }
  condition.threshold = feature.mapper.upper_bounds()[split.threshold];
  const auto missing_left = feature.mapper.has_nan_bin() ? split.missing_left : unseen_left;
  condition.missing = missing_left ? Missing::nan : Missing::none;
  if (feature.mapper.is_zero_missing()) condition.missing = Missing::zero;
  // Some readers of LightGBM's format send NaN to this side whatever the missing type.
  condition.missing_left = missing_left.value_or(0 <= condition.threshold);
  return condition;
}

double value_of(const RenewedNode& node, Scales scales, const TreeParams& params) {
  const double value = scales.real_output(node.output) * params.learning_rate;
  require(std::isfinite(value),
          "training diverged: a leaf overflows. Lower learning_rate, or set max_delta_step.");
  return value;
}

double stored_gain(double gain) {
  return gain > 0 ? std::min(gain, std::numeric_limits<double>::max()) : 0;
}

}  // namespace

RenewedTree renew(GrownTree grown, Engine& engine, std::optional<Location> location,
                  const Layout& layout, const TreeParams& params, const Penalties& penalties,
                  Scales scales) {
  std::vector<RenewedNode> nodes = sum_upward(grown, engine.sum_by_leaf(grown), scales);
  const LeafRule rule(params, penalties, scales);
  const double refused = check_sizes(grown, penalties.least_leaf(), nodes);
  find_outputs(grown, rule, 1, false, nodes);
  take_back_splits(grown, rule, scales.scaled_gain(params.min_split_gain), nodes);
  const auto locate = [&](const auto& wanted) { return engine.locate(grown, wanted); };
  if (location) refit(grown, locate, *location, params, penalties, 1 / scales.hessian, nodes);
  if (params.mutes_stumps && !nodes[0].is_split) nodes[0].output = 0;

  const Scales units = location ? Scales{} : scales;
  const auto summary = [&](std::size_t node) {
    return NodeSummary{value_of(nodes[node], units, params), nodes[node].weight, nodes[node].count};
  };
  TreeBuilder builder(summary(0), grown.branches.size());
  std::vector<std::size_t> leaf_of_node(nodes.size());
  std::vector<std::size_t> node_of_tree_leaf{0};
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const GrownTree::Branch& branch = grown.branches[k];
    leaf_of_node[2 * k + 1] = leaf_of_node[2 * k + 2] = leaf_of_node[branch.node];
    if (!nodes[branch.node].is_split) continue;
    const double gain = stored_gain(scales.real_gain(nodes[branch.node].gain));
    std::optional<bool> unseen_left;
    if (!params.reads_unseen_missing_as_zero)
      unseen_left = nodes[2 * k + 1].count >= nodes[2 * k + 2].count;
    leaf_of_node[2 * k + 2] = builder.split(
        leaf_of_node[branch.node],
        condition_of(branch.split, layout.features[branch.split.feature], unseen_left), gain,
        summary(2 * k + 1), summary(2 * k + 2));
    node_of_tree_leaf[leaf_of_node[branch.node]] = 2 * k + 1;
    node_of_tree_leaf.push_back(2 * k + 2);
  }

  RenewedTree renewed{std::move(builder).finish(), {}, share_of_gain_held(grown, nodes), refused};
  renewed.tree.shrinkage = params.learning_rate;
  renewed.tree_leaves.reserve(grown.node_of_leaf.size());
  for (const std::size_t node : grown.node_of_leaf) {
    renewed.tree_leaves.push_back(leaf_of_node[node]);
  }
  renewed.grown = std::move(grown);
  renewed.nodes.reserve(nodes.size());
  for (const RenewedNode& node : nodes) renewed.nodes.push_back({node.count, node.is_split});
  renewed.node_of_tree_leaf = std::move(node_of_tree_leaf);
  return renewed;
}

void renew_vectors(RenewedTree& renewed, VectorRows& rows, const Objective& objective,
                   const TreeParams& params, std::span<const Units> units) {
  Tree& tree = renewed.tree;
  const GrownTree& grown = renewed.grown;
  const std::size_t n_outputs = units.size();
  tree.vectors.resize(tree.leaves.size() * n_outputs);
  for (NodeSummary& leaf : tree.leaves) leaf.value = leaf.weight = 0;
  for (Branch& branch : tree.branches)
    branch.gain = branch.summary.value = branch.summary.weight = 0;

  const std::vector<LeafSums> sums = rows.sum_outputs(grown);
  for (std::size_t k = 0; k < n_outputs; ++k) {
    constexpr std::int64_t kSteps = 1 << 30;
    const Scales scales{1 / sums[k].gradient_grid.decode(kSteps),
                        1 / sums[k].hessian_grid.decode(kSteps)};
    std::vector<RenewedNode> nodes = sum_upward(grown, sums[k], scales);
    const double least = sums[k].hessian_grid.decode(1);  // so that no step is 0 / 0
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      nodes[i].count = renewed.nodes[i].count;
      nodes[i].is_split = renewed.nodes[i].is_split;
      nodes[i].weight = std::max(nodes[i].weight, least);
      nodes[i].hessian = nodes[i].weight * scales.hessian;
    }
    const Penalties penalties(params, units[k]);
    const LeafRule rule(params, penalties, scales);
    find_outputs(grown, rule, 0, false, nodes);
    auto branch = tree.branches.begin();
    for (std::size_t b = 0; b < grown.branches.size(); ++b) {
      RenewedNode& node = nodes[grown.branches[b].node];
      if (!node.is_split) continue;
      measure_gain(rule, 0, node, nodes[2 * b + 1], nodes[2 * b + 2]);
      branch->gain = stored_gain(branch->gain + stored_gain(scales.real_gain(node.gain)));
      (branch++)->summary.weight += node.weight;
    }
    const auto location = objective.refit(k);
    const auto locate = [&](const auto& wanted) { return rows.locate_output(k, grown, wanted); };
    if (location) refit(grown, locate, *location, params, penalties, 0, nodes);
    for (std::size_t leaf = 0; leaf < tree.leaves.size(); ++leaf) {
      const RenewedNode& node = nodes[renewed.node_of_tree_leaf[leaf]];
      tree.vectors[leaf * n_outputs + k] = value_of(node, location ? Scales{} : scales, params);
      tree.leaves[leaf].weight += node.weight;
    }
  }
}

}  // namespace silvic
