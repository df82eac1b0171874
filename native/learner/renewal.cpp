#include "learner/renewal.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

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
  double output = 0;
  double gain = 0;
  bool gains_enough = false;
  bool is_split = false;
};

std::vector<RenewedNode> sum_upward(const GrownTree& grown, const LeafSums& sums, Scales scales) {
  std::vector<Sums> exact(grown.node_counts.size());
  for (std::size_t leaf = 0; leaf < grown.node_of_leaf.size(); ++leaf) {
    exact[grown.node_of_leaf[leaf]] = {sums.pairs[2 * leaf], sums.pairs[2 * leaf + 1], 0};
  }
  for (std::size_t k = grown.branches.size(); k-- > 0;) {
    exact[grown.branches[k].node] = exact[2 * k + 1] + exact[2 * k + 2];
  }
  std::vector<RenewedNode> nodes(exact.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].weight = sums.hessian_grid.decode(exact[i].hessian);
    nodes[i].hessian = nodes[i].weight * scales.hessian;
    nodes[i].gradient = sums.gradient_grid.decode(exact[i].gradient) * scales.gradient;
  }
  return nodes;
}

void find_outputs(const GrownTree& grown, const TreeParams& params, Scales scales,
                  std::vector<RenewedNode>& nodes) {
  const LeafRule rule(params, scales);
  const auto heavy_enough = [&](const RenewedNode& node) {
    return node.weight > 0 && node.weight >= params.min_child_weight;
  };
  if (nodes[0].weight > 0) nodes[0].output = rule.raw(nodes[0].gradient, nodes[0].hessian);
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const GrownTree::Branch& branch = grown.branches[k];
    RenewedNode& node = nodes[branch.node];
    node.is_split = heavy_enough(nodes[2 * k + 1]) && heavy_enough(nodes[2 * k + 2]);
    if (!node.is_split) continue;
    const LeafRule child_rule = rule.with_more_l2(branch.split.extra_l2);
    const auto renew_child = [&](RenewedNode& child, double rows) {
      child.output = child_rule.output(child.gradient, child.hessian, rows, node.output);
      return child_rule.score(child.gradient, child.hessian, child.output);
    };
    const double rows = as_double(grown.node_counts[branch.node]);
    const double shift = rule.shift(node.gradient, node.hessian, rows, node.output);
    node.gain = renew_child(nodes[2 * k + 1], branch.left_blend_rows) +
                renew_child(nodes[2 * k + 2], rows - branch.left_blend_rows) - shift;
    node.gains_enough = node.gain > std::max(scales.scaled_gain(params.min_split_gain),
                                             kGainNoise * std::abs(shift));
  }
}

void take_back_splits(const GrownTree& grown, std::vector<RenewedNode>& nodes) {
  for (std::size_t k = grown.branches.size(); k-- > 0;) {
    RenewedNode& node = nodes[grown.branches[k].node];
    node.is_split &= node.gains_enough || nodes[2 * k + 1].is_split || nodes[2 * k + 2].is_split;
  }
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const RenewedNode& node = nodes[grown.branches[k].node];
    if (node.is_split) continue;
    for (const std::size_t child : {2 * k + 1, 2 * k + 2}) {
      nodes[child].is_split = false;
      nodes[child].output = node.output;
    }
  }
}

Condition condition_of(const Split& split, const Feature& feature) {
  Condition condition;
  condition.feature = static_cast<std::uint32_t>(feature.source);
  if (feature.mapper.is_categorical()) {
    for (const Bin bin : split.levels) condition.levels.insert(feature.mapper.code_of(bin));
    condition.missing = Missing::nan;
    return condition;
  }
  condition.threshold = feature.mapper.upper_bounds()[split.threshold];
  condition.missing = feature.mapper.has_nan_bin() ? Missing::nan : Missing::none;
  // Some readers of LightGBM's format send NaN to this side whatever the missing type.
  condition.missing_left =
      feature.mapper.has_nan_bin() ? split.missing_left : 0 <= condition.threshold;
  return condition;
}

}  // namespace

RenewedTree renew(const GrownTree& grown, const LeafSums& sums, const Layout& layout,
                  const TreeParams& params, Scales scales) {
  std::vector<RenewedNode> nodes = sum_upward(grown, sums, scales);
  find_outputs(grown, params, scales, nodes);
  take_back_splits(grown, nodes);

  const auto summary = [&](std::size_t node) {
    const double value = scales.real_output(nodes[node].output) * params.learning_rate;
    require(std::isfinite(value), "training diverged: a leaf overflows. Lower learning_rate.");
    return NodeSummary{value, nodes[node].weight, grown.node_counts[node]};
  };
  TreeBuilder builder(summary(0));
  std::vector<std::size_t> leaf_of_node(nodes.size());
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const GrownTree::Branch& branch = grown.branches[k];
    if (!nodes[branch.node].is_split) continue;
    const double gain =
        clamp(scales.real_gain(nodes[branch.node].gain), 0, std::numeric_limits<double>::max());
    leaf_of_node[2 * k + 1] = leaf_of_node[branch.node];
    leaf_of_node[2 * k + 2] =
        builder.split(leaf_of_node[branch.node],
                      condition_of(branch.split, layout.features[branch.split.feature]), gain,
                      summary(2 * k + 1), summary(2 * k + 2));
  }

  RenewedTree renewed{std::move(builder).finish(), {}};
  renewed.tree.shrinkage = params.learning_rate;
  for (const std::size_t node : grown.node_of_leaf) {
    renewed.leaf_values.push_back(summary(node).value);
  }
  return renewed;
}

}  // namespace silvic
