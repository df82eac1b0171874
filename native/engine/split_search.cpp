#include "engine/split_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace silvic {
namespace {

// Costs are in nanoseconds, roughly.
constexpr std::size_t kTaskCost = 20'000;

// Histograms with more cells than this don't stay in the cache.
constexpr std::size_t kCachedCells = 1 << 14;

std::size_t cost(const Layout& layout, const PanelUse& use) {
  std::size_t total = 200 + use.panel->n_cells() / 2;
  for (const std::size_t lane : use.used()) {
    const Feature& feature = layout.features[layout.feature_in(*use.panel, lane)];
    if (feature.mapper.is_categorical()) total += 15 * std::min<std::size_t>(feature.n_bins, 100);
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
                         std::span<const PanelUse> panels, const Backend* rows,
                         std::span<Worker> workers)
    : layout_(layout),
      plan_(plan),
      params_(plan.params),
      rule_(params_, plan.penalties, plan.quantization.scales),
      limits_(plan.penalties, plan.quantization),
      panels_(panels),
      rows_(rows),
      costs_(panels.size() + 1),
      workers_(workers) {
  walks_.reserve(panels.size());
  for (std::size_t p = 0; p < panels.size(); ++p) {
    walks_.emplace_back(layout, panels[p]);
    costs_[p + 1] = costs_[p] + cost(layout, panels[p]);
  }
}

// Many nodes are too small for two usual leaves, so that only a strong split could divide them. No
// side can have a larger excess than half of the rows' deviations.
double SplitSearch::count_affordable_bits(const NodeQuery& query) const {
  constexpr std::int64_t kMostRows = 256;
  const Sums sums = query.node->sums;
  const bool is_roomy =
      sums.count / 2 >= limits_.usual.count && sums.hessian / 2 >= limits_.usual.hessian;
  if (is_roomy || rows_ == nullptr || sums.count > kMostRows) return kInfinity;
  const double mean = as_double(sums.gradient) / as_double(sums.hessian);
  const double most = 0.501 * rows_->sum_deviations(query.leaf, mean);
  const double at_none = limits_.strong_excess(query.node->share, 0);
  return (most - at_none) / (limits_.strong_excess(query.node->share, 1) - at_none + 1e-9);
}

SplitSearch::Node SplitSearch::describe(const NodeQuery& query) const {
  const NodeState& state = *query.node;
  return {query,
          {rule_, limits_, state},
          {state, rule_, limits_, plan_.quantization.precision},
          {state, plan_.features, layout_, params_},
          count_affordable_bits(query)};
}

void SplitSearch::list_candidates(const Node& node, std::size_t p,
                                  std::vector<Candidates>& out) const {
  if (walks_[p].least_cut_bits > node.most_cut_bits) return;
  const Panel& panel = *panels_[p].panel;
  const Histogram& histogram = *node.query.histogram;
  const bool has_cells = histogram.has_cells(panel);
  std::array<double, kLanes> unscreened;  // NOLINT(*-member-init): written next
  if (has_cells && !params_.extra_trees) {
    node.screen.bound(histogram.cells(panel), walks_[p], out.emplace_back().bounds);
  } else {
    unscreened.fill(-kInfinity);
    bool has_any = false;
    for (const std::size_t lane : panels_[p].used()) {
      const Feature& feature = layout_.features[layout_.feature_in(panel, lane)];
      if (!has_cells && !can_fill_leaf(histogram.listed(panel, lane), feature, node.gain)) continue;
      unscreened[lane] = kInfinity;
      has_any = true;
    }
    if (!has_any) return;
    out.emplace_back().bounds.scores = unscreened;
  }
  out.back().panel = p;
  if (NodeFeatures::are_all(params_)) return;
  for (const std::size_t lane : panels_[p].used()) {
    if (!node.offered.contains(layout_.feature_in(panel, lane)))
      out.back().bounds.scores[lane] = -kInfinity;
  }
}

Cut SplitSearch::search_thresholds(const Node& node, const Feature& feature, FeatureRule rule,
                                   std::optional<Screen::Shortlist> shortlist, double needed,
                                   BinRoom& room) const {
  const Histogram& histogram = *node.query.histogram;
  const Panel& panel = layout_.panels[feature.panel];
  const Draws draws =
      rule.is_random ? extra_trees_draws(node.query.node->draws, params_.extra_seed) : Draws{};
  if (rule.is_random && !layout_.is_sparse(panel)) {
    Cut found;
    found.gain = needed;
    histogram.cells(panel).format.with_words([&](auto words) {
      const auto bins = histogram.read_packed<words>(feature, room);
      try_random_threshold(rule, bins,
                           node.gain.in_direction(rule.direction).for_cuts(rule.cut_bits),
                           draws.of(rule.source), found);
    });
    return found;
  }
  const auto search_above = [&](double least, BinRange range) {
    rule.thresholds = range;
    const BinSums bins = histogram.read(feature, node.gain.node(), room, range);
    return vectorized<search_numerical<BinSums>>(rule, bins, node.gain, draws, least);
  };
  // The true gain is usually just below the screen's bound, and then it is on the shortlist.
  if (shortlist) {
    const double least = std::max(needed, node.gain.of_score(shortlist->others));
    const Cut found = search_above(least, layout_.is_sparse(panel) ? BinRange{} : shortlist->bins);
    if (node.gain.bar(found.gain) > shortlist->others) return found;
  }
  return search_above(needed, {});
}

void SplitSearch::search(const Node& node, const Candidates& own, std::size_t lane, Worker& worker,
                         Split& best) const {
  const Panel& panel = *panels_[own.panel].panel;
  const std::size_t index = layout_.feature_in(panel, lane);
  const Feature& feature = layout_.features[index];
  const FeatureRule rule(feature, params_, plan_.penalties, plan_.quantization.scales);
  // The searches accept only a gain above `needed`. A feature with a lower index also wins with an
  // equal gain, so its bar is set just below.
  const double needed = index < best.feature ? std::nextafter(best.gain, 0) : best.gain;
  Cut found;
  if (rule.is_categorical) {
    const Histogram& histogram = *node.query.histogram;
    const Draws draws =
        rule.is_random ? extra_trees_draws(node.query.node->draws, params_.extra_seed) : Draws{};
    if (worker.levels.size() < rule.n_bins) worker.levels.resize(rule.n_bins);
    const auto search_in = [&](auto bins) {
      return search_categorical(rule, bins, node.gain, draws, worker.levels.data(), needed);
    };
    found = layout_.is_sparse(panel)
                ? search_in(histogram.read(feature, node.gain.node(), worker.room))
                : search_in(LevelCells{histogram.cells(panel).part(lane, 0), panel.n_lanes,
                                       &worker.level_room});
  } else {
    std::optional<Screen::Shortlist> shortlist;
    if (own.bounds.scores[lane] < kInfinity)
      shortlist = node.screen.shortlist(own.bounds.peaks, lane);
    found = search_thresholds(node, feature, rule, shortlist, needed, worker.room);
  }
  if (found.gain == needed) return;
  static_cast<Cut&>(best) = found;
  best.feature = index;
  best.levels.resize(found.n_levels);
  for (std::size_t i = 0; i < found.n_levels; ++i)
    best.levels[i] = worker.levels[found.first_level + i].bin;
}

// The numerical feature with the highest bound goes first. Its gain usually rules out all others.
Split SplitSearch::search_candidates(const Node& node, std::span<Candidates> candidates,
                                     Worker& worker) const {
  Split best;
  double bar = node.gain.bar(0);
  double highest = bar;
  std::size_t first = candidates.size() * kLanes;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto& kinds = walks_[candidates[i].panel].kinds;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const double own =
          kinds[lane] == PanelWalk::Kind::numerical ? candidates[i].bounds.scores[lane] : bar;
      first = own > highest ? i * kLanes + lane : first;
      highest = own > highest ? own : highest;
    }
  }
  const auto search_lane = [&](Candidates& own, std::size_t lane) {
    search(node, own, lane, worker, best);
    own.bounds.scores[lane] = -kInfinity;
    bar = node.gain.bar(best.gain);
  };
  if (first < candidates.size() * kLanes) search_lane(candidates[first / kLanes], first % kLanes);
  for (Candidates& own : candidates) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (!(own.bounds.scores[lane] < bar)) search_lane(own, lane);
    }
  }
  return best;
}

std::vector<Split> SplitSearch::find(std::span<const NodeQuery> queries) {
  // A task has one node, or two if it pays to go through both siblings' cells at once.
  const std::size_t n = queries.size();
  const std::size_t together = layout_.n_cells > kCachedCells && panels_.size() > 8 ? 2 : 1;
  const std::size_t n_teams = (n + together - 1) / together;
  const std::size_t total = costs_.back();
  const Threads threads = Threads(workers_.size()).for_work(n * total);
  // Every task runs the exact search on at least one feature, so they should be few.
  const std::size_t per_thread =
      std::clamp<std::size_t>(n * total / threads.count() / kTaskCost, 1, 4);
  const std::size_t wanted = threads.count() == 1 ? 1 : per_thread * threads.count();
  const std::size_t n_parts = std::min((wanted + n_teams - 1) / n_teams, panels_.size());
  const auto start_of = [&](std::size_t part) -> std::size_t {
    const auto next = std::ranges::lower_bound(costs_, total * part / n_parts);
    const bool is_past = part > 0 && 2 * total * part < (next[0] + next[-1]) * n_parts;
    return next - costs_.begin() - (is_past ? 1 : 0);
  };

  std::vector<Split> found(n_parts * n);
  threads.run(n_parts * n_teams, [&](std::size_t task, std::size_t w) {
    const std::size_t part = task / n_teams;
    const std::size_t first = task % n_teams * together;
    Worker& worker = workers_[w];
    std::vector<Node>& team = worker.nodes;
    team.clear();
    for (const NodeQuery& query : queries.subspan(first, std::min(together, n - first)))
      team.push_back(describe(query));
    for (auto& listed : worker.candidates) listed.clear();
    for (std::size_t p = start_of(part), end = start_of(part + 1); p < end; ++p) {
      for (std::size_t q = 0; q < team.size(); ++q) {
        const NodeQuery& query = team[q].query;
        if (query.sibling != nullptr) query.histogram->subtract(*query.sibling, panels_[p]);
        list_candidates(team[q], p, worker.candidates[q]);
      }
    }
    for (std::size_t q = 0; q < team.size(); ++q)
      found[part * n + first + q] = search_candidates(team[q], worker.candidates[q], worker);
  });

  for (std::size_t i = n; i < found.size(); ++i) {
    if (is_better(found[i], found[i % n])) found[i % n] = std::move(found[i]);
  }
  found.resize(n);
  return found;
}

}  // namespace silvic
