#include "engine/leaf_search.hpp"

#include <utility>

namespace silvic {

Sums LeafSearch::start(const SearchPlan& plan, std::span<const std::uint8_t> searched,
                       std::size_t most_rows) {
  const Precision precision = plan.quantization.precision;
  panels_ = layout_.panels_of(plan.features);
  search_.emplace(layout_, plan, panels_, context_.shards.is_alone() ? &backend_ : nullptr,
                  workers_);
  root_ = cache_.start_tree(precision, most_rows);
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

std::vector<Split> LeafSearch::expand(std::span<const Expansion> batch, std::size_t n_splits_left) {
  std::vector<Child> children = cache_.plan(batch, n_splits_left);
  if (sides_.size() < batch.size()) sides_.resize(batch.size());
  requests_.resize(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Split& split = *batch[i].split;
    sides_[i].clear();
    split.append_sides(layout_.features[split.feature], sides_[i]);
    requests_[i] = {batch[i].leaf, split.feature, sides_[i], children[2 * i].to_build(),
                    children[2 * i + 1].to_build()};
  }
  backend_.split(requests_);
  sum_over_shards(children);
  for (const Child& child : children) {
    if (child.to_build() != nullptr) backend_.verify(*child.histogram, child.state->sums);
  }
  return search(children);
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

std::vector<Split> LeafSearch::search(std::span<Child> children) {
  queries_.clear();
  for (const Child& child : children) {
    if (child.is_searched)
      queries_.push_back({child.state, child.histogram.get(), child.sibling, child.leaf});
  }
  std::vector<Split> found;
  if (search_ && !queries_.empty()) found = search_->find(queries_);
  return cache_.settle(children, found);
}

}  // namespace silvic
