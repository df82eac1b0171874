#include "engine/split_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace silvic {
namespace {

// Costs are in nanoseconds, roughly.
constexpr std::size_t kTaskCost = 20'000;

std::size_t cost(const Layout& layout, const PanelUse& use) {
  std::size_t total = 100 + use.panel->n_cells();
  for (const std::size_t lane : use.used()) {
    const Feature& feature = layout.features[layout.feature_in(*use.panel, lane)];
    if (feature.mapper.is_categorical()) total += 200 + 6 * feature.n_bins;
  }
  return total;
}

bool is_better(const Split& split, const Split& other) {
  return split.gain > other.gain || (split.gain == other.gain && split.feature < other.feature);
}

// One side of any split of a sparse feature holds only rows with a listed value. So it takes a
// usual leaf's worth of those, or enough that pull one way to be strong evidence.
bool can_fill_leaf(std::span<const Histogram::List::Value> listed, const Feature& feature,
                   const SplitGain& gain) {
  if (std::cmp_less(listed.size(), gain.limits().least.count)) return false;
  if (std::cmp_greater_equal(listed.size(), gain.limits().usual.count)) return true;
  double net = 0;
  double total = 0;
  for (const auto& value : listed) {
    const double excess = gain.excess(Sums::of(value.row));
    net += excess;
    total += std::abs(excess);
  }
  const double one_way = (total + std::abs(net)) / 2 * (1 + 1e-6);  // with room for rounding
  return one_way > gain.for_cuts(count_cut_bits(feature)).strong_excess();
}

}  // namespace

SplitSearch::SplitSearch(const Layout& layout, const SearchPlan& plan,
                         std::span<const PanelUse> panels, Threads threads)
    : layout_(layout),
      plan_(plan),
      params_(plan.params),
      rule_(params_, plan.penalties, plan.quantization.scales),
      limits_(plan.penalties, plan.quantization),
      panels_(panels) {
  std::size_t total = 0;
  std::size_t dearest = 0;
  for (const PanelUse& use : panels) {
    walks_.emplace_back(layout, use);
    total += cost(layout, use);
    dearest = std::max(dearest, cost(layout, use));
  }
  threads_ = threads.for_work(total);
  nodes_apart_ = dearest * threads_.count() > total;
  // Every task runs the exact search, which is slow, on at least one feature. So few long tasks are
  // better than many short ones.
  const std::size_t per_thread =
      std::clamp<std::size_t>(total / threads_.count() / kTaskCost, 1, 4);
  const std::size_t n_tasks = threads_.count() == 1 ? 1 : per_thread * threads_.count();
  std::size_t done = 0;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const std::size_t own = cost(layout, panels[i]);
    if ((done + own / 2) * n_tasks >= total * task_starts_.size()) task_starts_.push_back(i);
    done += own;
  }
  task_starts_.push_back(panels.size());
  workers_.resize(threads_.count());
}

SplitSearch::Node SplitSearch::describe(const NodeQuery& query) const {
  const NodeState& state = *query.node;
  return {query,
          {rule_, limits_, state},
          {state, rule_, limits_, plan_.quantization.precision},
          {state, plan_.features, layout_, params_}};
}

void SplitSearch::list_candidates(const Node& node, std::size_t p,
                                  std::vector<Candidate>& out) const {
  const Panel& panel = *panels_[p].panel;
  const Histogram& histogram = *node.query.histogram;
  const bool has_cells = histogram.has_cells(panel);
  const bool is_screened = has_cells && walks_[p].n_lanes > 0 && !params_.extra_trees;
  const auto bounds = is_screened ? node.screen.bounds(histogram.cells(panel), walks_[p])
                                  : std::array<double, kLanes>{};
  for (const std::size_t lane : panels_[p].used()) {
    const std::size_t index = layout_.feature_in(panel, lane);
    if (!node.offered.contains(index)) continue;
    if (!has_cells &&
        !can_fill_leaf(histogram.listed(panel, lane), layout_.features[index], node.gain))
      continue;
    out.push_back({index, is_screened && walks_[p].is_numerical[lane] ? bounds[lane] : kInfinity});
  }
}

void SplitSearch::search(const Node& node, Candidate candidate, Worker& worker, Split& best) const {
  const Feature& feature = layout_.features[candidate.feature];
  const Histogram& histogram = *node.query.histogram;
  const Panel& panel = layout_.panels[feature.panel];
  const FeatureRule rule(feature, params_, plan_.penalties, plan_.quantization.scales);
  if (rule.is_categorical && worker.levels.size() < rule.n_bins) worker.levels.resize(rule.n_bins);
  const Draws draws =
      rule.is_random ? extra_trees_draws(node.query.node->draws, params_.extra_seed) : Draws{};
  // The searches accept only a gain above `needed`. A feature with a lower index also wins with an
  // equal gain, so its bar is set just below.
  const double needed = candidate.feature < best.feature ? std::nextafter(best.gain, 0) : best.gain;
  Cut found;
  if (rule.is_random && !rule.is_categorical && !layout_.is_sparse(panel)) {
    found.gain = needed;
    histogram.cells(panel).format.with_words([&](auto words) {
      const auto bins = histogram.read_packed<words>(feature, worker.room);
      try_random_threshold(rule, bins,
                           node.gain.in_direction(rule.direction).for_cuts(rule.cut_bits),
                           draws.of(rule.source), found);
    });
  } else {
    const BinSums bins = histogram.read(feature, node.gain.node(), worker.room);
    const auto search_above = [&](double least) {
      return vectorized<search_feature<BinSums>>(rule, bins, node.gain, draws, worker.levels.data(),
                                                 least);
    };
    // The true gain is usually just below the screen's bound. So first search only above 98% of it,
    // which lets the scan skip most thresholds. If that finds nothing, search again in full.
    const double likely = 0.98 * node.gain.of_score(candidate.bound);
    const bool has_guess = likely > needed && likely < kInfinity;
    found = search_above(has_guess ? likely : needed);
    if (has_guess && found.gain == likely) found = search_above(needed);
  }
  if (found.gain == needed) return;
  static_cast<Cut&>(best) = found;
  best.feature = candidate.feature;
  best.levels.resize(found.n_levels);
  for (std::size_t i = 0; i < found.n_levels; ++i)
    best.levels[i] = worker.levels[found.first_level + i].bin;
}

// The feature with the highest bound goes first, since its gain usually rules out all others.
Split SplitSearch::search_candidates(const Node& node, std::span<Candidate> candidates,
                                     Worker& worker) const {
  const auto promise = [](Candidate own) { return own.bound < kInfinity ? own.bound : 0; };
  if (!candidates.empty())
    std::swap(candidates.front(), *std::ranges::max_element(candidates, {}, promise));
  Split best;
  double bar = node.gain.bar(0);
  for (const Candidate candidate : candidates) {
    if (candidate.bound < bar) continue;
    search(node, candidate, worker, best);
    bar = node.gain.bar(best.gain);
  }
  return best;
}

std::vector<Split> SplitSearch::find(std::span<const NodeQuery> queries) {
  std::vector<Node> nodes;
  nodes.reserve(queries.size());
  for (const NodeQuery& query : queries) nodes.push_back(describe(query));

  const std::size_t n_tasks = task_starts_.size() - 1;
  const std::size_t together = nodes_apart_ ? 1 : nodes.size();
  std::vector<Split> found(n_tasks * nodes.size());
  threads_.run(n_tasks * nodes.size() / together, [&](std::size_t index, std::size_t w) {
    const std::size_t task = index % n_tasks;
    const std::size_t first = index / n_tasks;
    Worker& worker = workers_[w];
    if (worker.candidates.size() < together) worker.candidates.resize(together);
    for (std::size_t p = task_starts_[task]; p < task_starts_[task + 1]; ++p) {
      for (std::size_t q = 0; q < together; ++q) {
        const Node& node = nodes[first + q];
        if (node.query.sibling != nullptr)
          node.query.histogram->subtract(*node.query.sibling, panels_[p]);
        list_candidates(node, p, worker.candidates[q]);
      }
    }
    for (std::size_t q = 0; q < together; ++q) {
      found[task * nodes.size() + first + q] =
          search_candidates(nodes[first + q], worker.candidates[q], worker);
      worker.candidates[q].clear();
    }
  });

  std::vector<Split> best(nodes.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    Split& held = best[i % nodes.size()];
    if (is_better(found[i], held)) held = std::move(found[i]);
  }
  return best;
}

}  // namespace silvic
