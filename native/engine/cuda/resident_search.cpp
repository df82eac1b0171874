#include "engine/cuda/resident_search.hpp"

namespace silvic::cuda {

ResidentSearch::ResidentSearch(Gpu& gpu, const Layout& layout, const ResidentBins& bins)
    : gpu_(gpu),
      layout_(layout),
      bins_(bins),
      features_(gpu),
      accumulations_(gpu),
      nodes_(gpu),
      is_offered_(gpu),
      levels_(gpu),
      cuts_(gpu),
      found_(gpu),
      found_levels_(gpu),
      counts_(gpu) {}

void ResidentSearch::start_tree(const SearchPlan& plan) {
  plan_ = &plan;
  levels_per_node_ = 0;
  std::vector<SearchedFeature> features;
  for (const std::size_t index : plan.features) {
    const FeatureRule rule(layout_.features[index], plan.params, plan.penalties,
                           plan.quantization.scales);
    const ResidentBins::Place& place = bins_.place(index);
    features.push_back({rule, place.first_cell, place.stride, levels_per_node_});
    if (rule.is_categorical) levels_per_node_ += rule.n_bins;
  }
  features_.assign(features);
}

void ResidentSearch::accumulate(std::span<const Child> children) {
  std::vector<Accumulation> tasks;
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (children[i].to_build() == nullptr) continue;
    Accumulation& task = tasks.emplace_back();
    task.built = children[i].histogram->get();
    task.built_totals = children[i].state->sums;
    const Child& other = children[children.size() == 1 ? i : i ^ 1];
    if (other.sibling == nullptr) continue;
    task.rest = other.histogram->get();
    task.rest_totals = other.state->sums;
  }
  const std::size_t n_features = plan_->features.size();
  gpu_.launch(AccumulateBins{accumulations_.assign(tasks), tasks.size(), features_.get(),
                             n_features, counts_.zeros(1)},
              {.n_items = tasks.size() * n_features, .shared_bytes = 0});
}

SearchFeatures ResidentSearch::describe(std::span<const Child> children) {
  const TreeParams& params = plan_->params;
  const LeafRule rule(params, plan_->penalties, plan_->quantization.scales);
  const SplitLimits limits(plan_->penalties, plan_->quantization);
  std::vector<SearchedNode> nodes;
  std::vector<std::uint8_t> is_offered;
  for (const Child& child : children) {
    if (!child.is_searched) continue;
    nodes.push_back({{rule, limits, *child.state},
                     extra_trees_draws(child.state->draws, params.extra_seed),
                     child.histogram->get()});
    if (NodeFeatures::are_all(params)) continue;
    const NodeFeatures offered(*child.state, plan_->features, layout_, params);
    for (const std::size_t index : plan_->features) is_offered.push_back(offered.contains(index));
  }
  const std::size_t n_features = plan_->features.size();
  return {nodes_.assign(nodes),
          nodes.size(),
          features_.get(),
          n_features,
          is_offered.empty() ? Remote<std::uint8_t>() : is_offered_.assign(is_offered),
          levels_.reserve(nodes.size() * levels_per_node_),
          levels_per_node_,
          cuts_.reserve(nodes.size() * n_features)};
}

std::vector<Split> ResidentSearch::pick(const SearchFeatures& search) {
  gpu_.launch(PickSplits{search, found_.reserve(search.n_nodes),
                         found_levels_.reserve(search.n_nodes * levels_per_node_), counts_.get()},
              {.n_blocks = search.n_nodes});
  // The first read waits for the GPU. The others find it idle.
  const BatchCounts counts = counts_.read(1)[0];
  if (counts.n_wrong_totals > 0)
    throw DeviceError("a histogram from the GPU does not add up to its node's totals");
  const std::vector<Bin> levels = found_levels_.read(counts.n_levels);
  std::vector<Split> splits;
  for (const auto& [cut, feature] : found_.read(search.n_nodes)) {
    const auto own = std::span(levels).subspan(cut.first_level, cut.n_levels);
    splits.push_back({cut, plan_->features[feature], {own.begin(), own.end()}});
  }
  return splits;
}

std::vector<Split> ResidentSearch::find(std::span<const Child> children) {
  const SearchFeatures search = describe(children);
  if (search.n_nodes == 0) return {};
  accumulate(children);
  gpu_.launch(search, {.n_items = search.n_nodes * search.n_features, .shared_bytes = 0});
  return pick(search);
}

}  // namespace silvic::cuda
