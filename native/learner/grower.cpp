#include "learner/grower.hpp"

#include <algorithm>
#include <utility>

#include "learner/sampling.hpp"

namespace silvic {
namespace {

std::vector<std::uint8_t> side_of_each_bin(const Feature& feature, const Split& split) {
  std::vector<std::uint8_t> goes_left(feature.n_bins);
  if (feature.mapper.is_categorical()) {
    for (const Bin bin : split.levels) goes_left[bin] = 1;
  } else {
    std::fill_n(goes_left.begin(), split.threshold + 1, 1);
    if (feature.mapper.has_nan_bin()) goes_left.back() = split.missing_left ? 1 : 0;
  }
  return goes_left;
}

}  // namespace

Grower::Grower(const Layout& layout, const TreeParams& params, const Penalties& penalties,
               const TreeSetup& setup, Scales scales, Backend& backend, HistogramCache& cache,
               const Context& context)
    : layout_(layout),
      params_(params),
      setup_(setup),
      rule_(params, penalties, scales),
      limits_(params, penalties, scales),
      search_(layout, params, penalties, scales, setup.features, context.threads),
      backend_(backend),
      cache_(cache),
      shards_(context.shards) {}

GrownTree Grower::grow(Draws root_draws) && {
  start(root_draws);
  while (!queue_.empty() && n_splits_left() > 0) {
    if (!leaves_[queue_.begin()->leaf]->is_expanded()) expand(choose_batch());
    take_best_split();
    // Leaves further down the queue than there are splits left will never be split.
    cache_.shrink_to(n_splits_left());
  }
  tree_.node_of_leaf.resize(nodes_.back().leaf_id + 1);
  for (const Node& node : nodes_) {
    if (!node.is_expanded()) tree_.node_of_leaf[node.leaf_id] = node.place;
  }
  return std::move(tree_);
}

bool Grower::can_split(const Node& node) const {
  return (params_.max_depth < 0 || node.depth < params_.max_depth) &&
         limits_.allow_split(node.state.sums);
}

Sums Grower::root_sums(Histogram& root) const {
  const Feature& any = layout_.features[setup_.features.front()];
  if (!layout_.is_sparse(any)) return root.at(any.offset).through(any.n_bins - 1);
  std::array sums{root.sparse.total.gradient, root.sparse.total.hessian, root.sparse.total.count};
  shards_.sum(sums);
  return {sums[0], sums[1], sums[2]};
}

void Grower::start(Draws root_draws) {
  Node& node = nodes_.emplace_back();
  Child root{&node, cache_.acquire()};
  backend_.start_tree(setup_, *root.histogram);
  sum_over_shards({&root, 1});
  const Sums sums = root_sums(*root.histogram);
  const double output = rule_.raw(as_double(sums.gradient), as_double(sums.hessian));
  node.state = {sums, output, root_draws, {}, OpenGroups(params_)};
  leaves_ = {&node};
  tree_.node_counts = {sums.count};
  search({&root, 1});
  if (node.best.exists()) queue_.insert({node.best.gain, 0});
}

// The best leaf, and for shards those that are so near it in the queue that their turn is likely.
std::vector<Grower::Node*> Grower::choose_batch() const {
  constexpr std::size_t kSplitsPerGuess = 2;
  // Beyond this, sending the bytes takes far longer than the round trip.
  constexpr std::size_t kMessageBytes = std::size_t{4} << 20;
  std::size_t reach = shards_.is_alone() ? 1 : (n_splits_left() + 1) / kSplitsPerGuess;
  std::vector<Node*> batch;
  for (const LeafRank rank : queue_) {
    if (!leaves_[rank.leaf]->is_expanded()) batch.push_back(leaves_[rank.leaf]);
    if (--reach == 0 || (batch.size() + 1) * Histogram::bytes(layout_) > kMessageBytes) break;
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
    child.depth = parent.depth + 1;
    child.leaf_id = leaf_id;
    child.place = parent.place;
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

void Grower::plan_histograms(HistogramCache::Handle of_parent, Child& left, Child& right) {
  const auto is_needed = [&](const Child& child) {
    return n_splits_left() > 1 && can_split(*child.node);
  };
  const bool left_is_smaller = left.node->state.sums.count <= right.node->state.sums.count;
  Child& smaller = left_is_smaller ? left : right;
  Child& larger = left_is_smaller ? right : left;
  if (of_parent && !of_parent->sparse.is_listed() && is_needed(larger)) {
    smaller.histogram = cache_.acquire();
    larger.histogram = std::move(of_parent);
    larger.sibling = smaller.histogram.get();
    return;
  }
  cache_.release(std::move(of_parent));
  if (is_needed(smaller)) smaller.histogram = cache_.acquire();
  if (is_needed(larger)) larger.histogram = cache_.acquire();
}

// Makes the parents' children, moves their rows, and finds their best splits.
void Grower::expand(std::span<Node* const> parents) {
  std::vector<Child> children;
  std::vector<std::vector<std::uint8_t>> sides(parents.size());
  std::vector<SplitRequest> requests;
  for (std::size_t i = 0; i < parents.size(); ++i) {
    Node& parent = *parents[i];
    add_children(parent);
    for (Node* node : parent.children) children.push_back({node, nullptr});
    Child& left = children[2 * i];
    Child& right = children[2 * i + 1];
    plan_histograms(cache_.take({parent.best.gain, parent.leaf_id}), left, right);
    sides[i] = side_of_each_bin(layout_.features[parent.best.feature], parent.best);
    requests.push_back(
        {parent.leaf_id, parent.best.feature, sides[i], left.to_build(), right.to_build()});
  }
  backend_.split(requests);
  sum_over_shards(children);
  for (const Child& child : children) {
    if (child.to_build() != nullptr) backend_.verify(*child.histogram, child.node->state.sums);
  }
  search(children);
}

void Grower::sum_over_shards(std::span<const Child> children) const {
  if (shards_.is_alone()) return;
  std::vector<std::span<std::int64_t>> arrays;
  for (const Child& child : children) {
    if (child.to_build() == nullptr) continue;
    arrays.insert(arrays.end(), {child.histogram->flat(), child.histogram->sparse.flat()});
  }
  shards_.sum_each(arrays);
}

void Grower::search(std::span<Child> children) {
  std::vector<NodeQuery> queries;
  std::vector<Child*> searched;
  for (Child& child : children) {
    if (!child.histogram || !can_split(*child.node)) continue;
    queries.push_back({&child.node->state, child.histogram.get(), child.sibling});
    searched.push_back(&child);
  }
  std::vector<Split> splits = queries.empty() ? std::vector<Split>{} : search_.find(queries);
  for (std::size_t q = 0; q < splits.size(); ++q) {
    if (!splits[q].exists()) continue;
    Node& node = *searched[q]->node;
    node.best = std::move(splits[q]);
    cache_.keep({node.best.gain, node.leaf_id}, std::move(searched[q]->histogram));
  }
  for (Child& child : children) cache_.release(std::move(child.histogram));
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
    child.place = tree_.node_counts.size();
    tree_.node_counts.push_back(child.state.sums.count);
    if (child.best.exists()) queue_.insert({child.best.gain, leaf});
  }
}

}  // namespace silvic
