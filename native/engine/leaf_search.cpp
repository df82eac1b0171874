#include "engine/leaf_search.hpp"

#include <utility>

namespace silvic {

Sums LeafSearch::start(const SearchPlan& plan, std::span<const std::uint8_t> searched,
                       std::size_t most_rows) {
  const Precision precision = plan.quantization.precision;
  panels_ = layout_.panels_of(plan.features);
  search_.emplace(layout_, plan, panels_, context_.threads);
  cache_.start_tree(precision);
  root_ = {0, nullptr, true, cache_.acquire(most_rows)};
  Histogram& root = *root_.histogram;
  backend_.start_tree({precision, plan.features, searched}, root);
  sum_over_shards({&root_, 1});

  const Feature& any = layout_.features[plan.features.front()];
  if (!layout_.is_sparse(any)) return root.total(any);
  std::array sums{root.sparse_total.gradient, root.sparse_total.hessian, root.sparse_total.count};
  context_.shards.sum(sums);
  return {sums[0], sums[1], sums[2]};
}

Split LeafSearch::search_root(const NodeState& root) {
  root_.state = &root;
  return std::move(search({&root_, 1}).front());
}

void LeafSearch::plan_histograms(HistogramCache::Handle of_parent, Child& left, Child& right) {
  const bool left_is_smaller = left.state->sums.count <= right.state->sums.count;
  Child& smaller = left_is_smaller ? left : right;
  Child& larger = left_is_smaller ? right : left;
  if (of_parent && !of_parent->is_listed() && larger.is_searched) {
    smaller.histogram = cache_.acquire(smaller.state->sums.count);
    larger.histogram = std::move(of_parent);
    larger.sibling = smaller.histogram.get();
    return;
  }
  cache_.release(std::move(of_parent));
  if (smaller.is_searched) smaller.histogram = cache_.acquire(smaller.state->sums.count);
  if (larger.is_searched) larger.histogram = cache_.acquire(larger.state->sums.count);
}

std::vector<std::array<Split, 2>> LeafSearch::expand(std::span<const Expansion> batch,
                                                     std::size_t n_splits_left) {
  // Leaves further down the queue than there are splits left will never be split.
  cache_.shrink_to(n_splits_left);
  std::vector<Child> children;
  std::vector<std::vector<std::uint8_t>> sides(batch.size());
  std::vector<SplitRequest> requests;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const auto& [leaf, right_leaf, split, states, is_searched] = batch[i];
    children.push_back({leaf, states[0], is_searched[0], nullptr});
    children.push_back({right_leaf, states[1], is_searched[1], nullptr});
    Child& left = children[2 * i];
    Child& right = children[2 * i + 1];
    plan_histograms(cache_.take({split->gain, leaf}), left, right);
    sides[i] = split->goes_left(layout_.features[split->feature]);
    requests.push_back({leaf, split->feature, sides[i], left.to_build(), right.to_build()});
  }
  backend_.split(requests);
  sum_over_shards(children);
  for (const Child& child : children) {
    if (child.to_build() != nullptr) backend_.verify(*child.histogram, child.state->sums);
  }
  std::vector<Split> splits = search(children);
  std::vector<std::array<Split, 2>> pairs(batch.size());
  for (std::size_t i = 0; i < splits.size(); ++i) pairs[i / 2][i % 2] = std::move(splits[i]);
  return pairs;
}

void LeafSearch::sum_over_shards(std::span<const Child> children) const {
  if (context_.shards.is_alone()) return;
  std::vector<std::span<std::int64_t>> arrays;
  for (const Child& child : children) {
    if (child.to_build() == nullptr) continue;
    for (const PanelUse& use : panels_) {
      const Cells cells = child.histogram->cells(*use.panel);
      arrays.emplace_back(reinterpret_cast<std::int64_t*>(cells.words),
                          cells.size * cells.format.n_words());
    }
  }
  context_.shards.sum_each(arrays);
}

// Keeps the histograms of the children that have a split, and releases the others.
std::vector<Split> LeafSearch::search(std::span<Child> children) {
  std::vector<NodeQuery> queries;
  for (const Child& child : children) {
    if (child.is_searched) queries.push_back({child.state, child.histogram.get(), child.sibling});
  }
  std::vector<Split> found;
  if (search_ && !queries.empty()) found = search_->find(queries);
  std::vector<Split> splits(children.size());
  for (std::size_t i = 0, q = 0; i < children.size(); ++i) {
    Child& child = children[i];
    if (child.is_searched) splits[i] = std::move(found[q++]);
    if (splits[i].exists()) {
      cache_.keep({splits[i].gain, child.leaf}, std::move(child.histogram));
    } else {
      cache_.release(std::move(child.histogram));
    }
  }
  return splits;
}

}  // namespace silvic
