#include "learner/grower.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "learner/sampling.hpp"

namespace silvic {

Grower::Grower(const Layout& layout, const SearchPlan& plan, Engine& engine)
    : layout_(layout),
      plan_(plan),
      params_(plan.params),
      rule_(params_, plan.penalties, plan.quantization.scales),
      limits_(plan.penalties, plan.quantization),
      engine_(engine) {}

GrownTree Grower::grow(Draws root_draws) && {
  tree_.branches.reserve(std::min<std::size_t>(params_.num_leaves, 256));
  start(root_draws);
  while (!queue_.empty() && n_splits_left() > 0) {
    if (!leaves_[queue_.begin()->leaf]->is_expanded()) expand(choose_batch());
    take_best_split();
  }
  tree_.node_of_leaf.resize(nodes_.back().leaf_id + 1);
  for (const Node& node : nodes_) {
    if (!node.is_expanded()) tree_.node_of_leaf[node.leaf_id] = node.place;
    for (Node* child : node.children) {
      if (child != nullptr && child->place == 0) child->place = node.place;
    }
  }
  tree_.is_from_sample = !plan_.chances.is_for_all;
  return std::move(tree_);
}

bool Grower::can_split(const Node& node) const {
  return (params_.max_depth < 0 || node.depth < params_.max_depth) &&
         limits_.allow_split(node.state.sums);
}

void Grower::start(Draws root_draws) {
  const Sums sums = engine_.start_search(plan_);
  const double output = rule_.raw(as_double(sums.gradient), as_double(sums.hessian));
  Node& node = nodes_.emplace_back();
  node.state = {sums, output, root_draws, {}, OpenGroups(params_)};
  leaves_ = {&node};
  if (can_split(node)) node.best = engine_.search_root(node.state);
  if (node.best.exists()) queue_.insert({node.best.gain, 0});
}

// Chooses the leaves to expand next: the best one, and others that are likely to be split soon. It
// finds those by simulating further growth with the splits that are known so far, and taking the
// leaves that this would split but whose children are not known yet.
std::vector<Grower::Node*> Grower::choose_batch() const {
  auto [reach, most] = engine_.batch_limits(n_splits_left());
  if (most == 1) return {leaves_[queue_.begin()->leaf]};
  const auto gains_less = [](const Node* a, const Node* b) {
    return LeafRank{b->best.gain, b->leaf_id} < LeafRank{a->best.gain, a->leaf_id};
  };
  std::priority_queue<Node*, std::vector<Node*>, decltype(gains_less)> ahead(gains_less);
  for (auto rank = std::next(queue_.begin()); rank != queue_.end() && ahead.size() < reach; ++rank)
    ahead.push(leaves_[rank->leaf]);
  std::vector<Node*> batch{leaves_[queue_.begin()->leaf]};
  while (--reach > 0 && batch.size() < most && !ahead.empty()) {
    Node* node = ahead.top();
    ahead.pop();
    if (!node->is_expanded()) batch.push_back(node);
    for (Node* child : node->children) {
      if (child != nullptr && child->best.exists()) ahead.push(child);
    }
  }
  return batch;
}

void Grower::add_children(Node& parent) {
  const NodeState& above = parent.state;
  const LeafRule rule = rule_.with_more_l2(parent.best.extra_l2);
  const Feature& feature = layout_.features[parent.best.feature];
  const auto add = [&](Sums own, double blend_rows, LeafId leaf_id, bool left) {
    const double output = above.bounds.confine(
        rule.output(as_double(own.gradient), as_double(own.hessian), blend_rows, above.output));
    Node& child = nodes_.emplace_back();
    child.state = {
        own, output, child_draws(above.draws, left), {}, above.groups.after_split_on(feature)};
    child.state.share = as_double(own.count) / as_double(nodes_.front().state.sums.count);
    child.depth = parent.depth + 1;
    child.leaf_id = leaf_id;
    return &child;
  };
  const double n_rows = as_double(above.sums.count);
  parent.left_blend_rows =
      blend_rows(as_double(parent.best.left.hessian), n_rows / as_double(above.sums.hessian));
  const LeafId unused = nodes_.back().leaf_id + 1;
  Node* left = add(parent.best.left, parent.left_blend_rows, parent.leaf_id, true);
  Node* right = add(above.sums - parent.best.left, n_rows - parent.left_blend_rows, unused, false);
  const auto bounds =
      above.bounds.divide(direction_of(feature, params_), left->state.output, right->state.output);
  left->state.bounds = bounds[0];
  right->state.bounds = bounds[1];
  parent.children = {left, right};
}

// Makes the parents' children, and finds their best splits.
void Grower::expand(std::span<Node* const> parents) {
  const auto is_searched = [&](const Node* node) {
    return n_splits_left() > 1 && can_split(*node);
  };
  std::vector<Expansion> batch;
  batch.reserve(parents.size());
  for (Node* parent : parents) {
    add_children(*parent);
    const auto [left, right] = parent->children;
    batch.push_back({left->leaf_id,
                     right->leaf_id,
                     &parent->best,
                     {&left->state, &right->state},
                     {is_searched(left), is_searched(right)}});
  }
  auto splits = engine_.expand(batch, n_splits_left());
  for (std::size_t i = 0; i < parents.size(); ++i) {
    for (const std::size_t side : {0, 1})
      parents[i]->children[side]->best = std::move(splits[2 * i + side]);
  }
}

void Grower::take_best_split() {
  const LeafId id = queue_.extract(queue_.begin()).value().leaf;
  Node& parent = *leaves_[id];
  const int direction = direction_of(layout_.features[parent.best.feature], params_);
  tree_.branches.push_back(
      {parent.place, std::move(parent.best), parent.left_blend_rows, direction});
  leaves_[id] = parent.children[0];
  leaves_.push_back(parent.children[1]);
  for (const LeafId leaf : {id, static_cast<LeafId>(leaves_.size() - 1)}) {
    Node& child = *leaves_[leaf];
    child.place = tree_.n_nodes() - (leaf == id ? 2 : 1);
    if (child.best.exists()) queue_.insert({child.best.gain, leaf});
  }
}

}  // namespace silvic
