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

void sum_over_shards(Histogram& histogram, Collective& shards) {
  for (const auto sums : {histogram.flat(), histogram.sparse.flat()}) {
    if (!sums.empty()) shards.sum(sums);
  }
}

}  // namespace

Grower::Grower(const Layout& layout, const TreeParams& params, const TreeSetup& setup,
               Scales scales, Backend& backend, HistogramCache& cache, const Context& context)
    : layout_(layout),
      params_(params),
      setup_(setup),
      rule_(params, scales),
      limits_(params, scales),
      search_(layout, params, scales, setup.features, context.threads),
      backend_(backend),
      cache_(cache),
      shards_(context.shards) {}

GrownTree Grower::grow(Draws root_draws) && {
  start(root_draws);
  while (!queue_.empty() && std::ssize(leaves_) < params_.num_leaves) {
    split(queue_.extract(queue_.begin()).value());
    // Leaves further down the queue than there are splits left will never be split.
    cache_.shrink_to(params_.num_leaves - leaves_.size());
  }
  return std::move(tree_);
}

Sums Grower::root_sums(Histogram& root) const {
  const Feature& any = layout_.features[setup_.features.front()];
  if (!layout_.is_sparse(any)) return root.at(any.offset).through(any.n_bins - 1);
  std::array sums{root.sparse.total.gradient, root.sparse.total.hessian, root.sparse.total.count};
  shards_.sum(sums);
  return {sums[0], sums[1], sums[2]};
}

void Grower::start(Draws root_draws) {
  Child root{0, cache_.acquire()};
  backend_.start_tree(setup_, *root.histogram);
  sum_over_shards(*root.histogram, shards_);
  const Sums sums = root_sums(*root.histogram);
  const double output = rule_.raw(as_double(sums.gradient), as_double(sums.hessian));
  leaves_.push_back({{sums, output, root_draws, {}, OpenGroups(params_)}, 0, {}});
  tree_.node_counts = {sums.count};
  tree_.node_of_leaf = {0};
  search_and_queue({&root, 1});
}

bool Grower::can_split(LeafId leaf) const {
  return std::ssize(leaves_) < params_.num_leaves &&
         (params_.max_depth == 0 || leaves_[leaf].depth < params_.max_depth) &&
         limits_.allow_split(leaves_[leaf].state.sums);
}

// Replaces a leaf by its children in the books, and returns the right child's id.
LeafId Grower::record_split(LeafId id) {
  Leaf parent = std::move(leaves_[id]);
  const Sums sums = parent.state.sums;
  const LeafRule rule = rule_.with_more_l2(parent.best.extra_l2);
  const double left_rows = blend_rows(as_double(parent.best.left.hessian),
                                      as_double(sums.count) / as_double(sums.hessian));
  const Feature& feature = layout_.features[parent.best.feature];
  const auto child = [&](Sums own, double rows, bool left) {
    const NodeState& above = parent.state;
    const double output = above.bounds.confine(
        rule.output(as_double(own.gradient), as_double(own.hessian), rows, above.output));
    tree_.node_counts.push_back(own.count);
    return Leaf{
        {own, output, child_draws(above.draws, left), {}, above.groups.after_split_on(feature)},
        parent.depth + 1,
        {}};
  };
  leaves_[id] = child(parent.best.left, left_rows, true);
  leaves_.push_back(child(sums - parent.best.left, as_double(sums.count) - left_rows, false));
  NodeState& left = leaves_[id].state;
  NodeState& right = leaves_.back().state;
  const int direction = direction_of(feature, params_);
  const auto bounds = parent.state.bounds.divide(direction, left.output, right.output);
  left.bounds = bounds[0];
  right.bounds = bounds[1];

  tree_.branches.push_back({tree_.node_of_leaf[id], std::move(parent.best), left_rows, direction});
  tree_.node_of_leaf[id] = tree_.node_counts.size() - 2;
  tree_.node_of_leaf.push_back(tree_.node_counts.size() - 1);
  return static_cast<LeafId>(leaves_.size() - 1);
}

void Grower::split(LeafRank rank) {
  HistogramCache::Handle of_parent = cache_.take(rank);
  std::array<Child, 2> children{Child{rank.leaf, nullptr}, Child{record_split(rank.leaf), nullptr}};
  auto& [left, right] = children;
  const bool left_is_smaller =
      leaves_[left.leaf].state.sums.count <= leaves_[right.leaf].state.sums.count;
  Child& smaller = left_is_smaller ? left : right;
  Child& larger = left_is_smaller ? right : left;

  const bool subtract = of_parent && !of_parent->sparse.is_listed() && can_split(larger.leaf);
  if (!subtract) cache_.release(std::exchange(of_parent, nullptr));
  if (subtract || can_split(smaller.leaf)) smaller.histogram = cache_.acquire();
  if (!subtract && can_split(larger.leaf)) larger.histogram = cache_.acquire();

  const Split& chosen = tree_.branches.back().split;
  const auto goes_left = side_of_each_bin(layout_.features[chosen.feature], chosen);
  const SplitRequest request{rank.leaf, chosen.feature, goes_left, left.histogram.get(),
                             right.histogram.get()};
  backend_.split({&request, 1});
  for (const Child& child : children) {
    if (!child.histogram) continue;
    sum_over_shards(*child.histogram, shards_);
    backend_.verify(*child.histogram, leaves_[child.leaf].state.sums);
  }

  if (subtract) larger = {larger.leaf, std::move(of_parent), true};
  search_and_queue(children);
}

void Grower::search_and_queue(std::span<Child> children) {
  std::vector<NodeQuery> queries;
  std::vector<Child*> searched;
  for (std::size_t i = 0; i < children.size(); ++i) {
    Child& child = children[i];
    if (!can_split(child.leaf)) continue;
    Histogram* sibling =
        child.needs_subtraction ? children[children.size() - 1 - i].histogram.get() : nullptr;
    queries.push_back({&leaves_[child.leaf].state, child.histogram.get(), sibling});
    searched.push_back(&child);
  }
  std::vector<Split> splits = queries.empty() ? std::vector<Split>{} : search_.find(queries);
  for (std::size_t q = 0; q < splits.size(); ++q) {
    if (!splits[q].exists()) continue;
    const LeafRank rank{splits[q].gain, searched[q]->leaf};
    leaves_[rank.leaf].best = std::move(splits[q]);
    queue_.insert(rank);
    cache_.keep(rank, std::move(searched[q]->histogram));
  }
  for (Child& child : children) cache_.release(std::move(child.histogram));
}

}  // namespace silvic
