#include "objective/location.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "numeric/math.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

std::int64_t key_of(double value) { return flip_order(std::bit_cast<std::int64_t>(value)); }
double value_of(std::int64_t key) { return std::bit_cast<double>(flip_order(key)); }

// The search for one group's quantile.
struct Search {
  std::span<const Residual> candidates;
  std::vector<Residual> kept;  // holds the candidates, once some have been ruled out
  // The candidates' range. Once it is empty or a point, its middle is the answer.
  double low = kInfinity;
  double high = -kInfinity;
  std::int64_t weight_below = 0;
  std::int64_t total_weight = -1;

  std::size_t bucket(double value, std::size_t n) const {
    const double place = (value - low) / (high - low) * static_cast<double>(n);
    return std::min(n - 1, static_cast<std::size_t>(static_cast<std::int64_t>(place)));
  }

  // Keeps the bucket that holds the quantile. If that lies between two, the range is the gap.
  void narrow(std::span<const std::int64_t> weights, double quantile) {
    if (total_weight < 0) total_weight = std::reduce(weights.begin(), weights.end());
    const double target = quantile * static_cast<double>(total_weight);
    // Rounding in the weights must not decide whether they reach the target exactly.
    const double slack = 1e-11 * target;
    const auto through = [&](std::size_t b) {
      return static_cast<double>(weight_below + weights[b]);
    };
    std::size_t lower = 0;
    while (lower + 1 < weights.size() && through(lower) < target - slack)
      weight_below += weights[lower++];
    std::size_t upper = lower;
    while (upper + 1 < weights.size() && through(upper) <= target + slack)
      weight_below += weights[upper++];

    std::vector<Residual> next;
    double next_low = kInfinity;
    double next_high = -kInfinity;
    for (const Residual residual : candidates) {
      const std::size_t own = bucket(residual.value, weights.size());
      if (own == upper) next_low = std::min(next_low, residual.value);
      if (own == lower) next_high = std::max(next_high, residual.value);
      if (own == lower && own == upper) next.push_back(residual);
    }
    candidates = kept = std::move(next);
    low = next_low;
    high = next_high;
  }
};

// Widens each range to that of all shards, and drops the searches that have ended.
void share_ranges(std::vector<Search*>& active, Collective& shards) {
  std::vector<std::int64_t> ends;
  for (const Search* search : active) {
    ends.insert(ends.end(), {~key_of(search->low + 0.0), key_of(search->high + 0.0)});
  }
  shards.max(ends);
  for (std::size_t i = 0; i < active.size(); ++i) {
    active[i]->low = value_of(~ends[2 * i]);
    active[i]->high = value_of(ends[2 * i + 1]);
  }
  std::erase_if(active, [](const Search* search) { return search->low >= search->high; });
}

void narrow_all(std::span<Search* const> active, double quantile, const Context& context) {
  const std::size_t n = std::clamp<std::size_t>((1U << 18) / active.size(), 4, 256);
  std::vector<std::int64_t> weights(active.size() * n);
  std::size_t n_candidates = 0;
  for (const Search* search : active) {
    require(search->high - search->low < 1e300, "training diverged. Lower learning_rate.");
    n_candidates += search->candidates.size();
  }
  const Threads threads = context.threads.for_work(n_candidates);
  threads.run(active.size(), [&](std::size_t i, auto) {
    for (const Residual residual : active[i]->candidates) {
      weights[i * n + active[i]->bucket(residual.value, n)] += residual.weight;
    }
  });
  context.shards.sum(weights);
  threads.run(active.size(), [&](std::size_t i, auto) {
    active[i]->narrow(std::span(weights).subspan(i * n, n), quantile);
  });
}

// `reaches` are the most that each group's distances count for.
void add_mean_distances(std::span<const std::span<const Residual>> groups,
                        std::span<const double> reaches, std::span<double> centers,
                        const Context& context) {
  std::vector<std::int64_t> sums(2 * groups.size());
  context.threads.run(groups.size(), [&](std::size_t g, auto) {
    if (reaches[g] <= 0) return;
    std::int64_t distance = 0;
    std::int64_t weight = 0;
    for (const Residual residual : groups[g]) {
      const double share = clamp((residual.value - centers[g]) / reaches[g], -1, 1);
      distance += nearest_integer(as_double(residual.weight) * share);
      weight += residual.weight;
    }
    sums[2 * g] = distance;
    sums[2 * g + 1] = weight;
  });
  context.shards.sum(sums);
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const auto weight = static_cast<double>(sums[2 * g + 1]);
    if (weight > 0) centers[g] += static_cast<double>(sums[2 * g]) / weight * reaches[g];
  }
}

void drop_unsupported(std::span<const std::span<const Residual>> groups, Location location,
                      std::span<double> centers, const Context& context) {
  std::vector<std::int64_t> totals(groups.size());
  std::vector<std::int64_t> heaviest(groups.size());
  context.threads.run(groups.size(), [&](std::size_t g, auto) {
    std::int64_t total = 0;
    std::int64_t most = 0;
    for (const Residual residual : groups[g]) {
      total += residual.weight;
      most = std::max(most, residual.weight);
    }
    totals[g] = total;
    heaviest[g] = most;
  });
  context.shards.sum(totals);
  context.shards.max(heaviest);
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const double needed = location.least_support * static_cast<double>(heaviest[g]);
    if (location.risky_sign * centers[g] > 0 && static_cast<double>(totals[g]) < needed)
      centers[g] = 0;
  }
}

}  // namespace

std::vector<double> locate(std::span<const std::span<const Residual>> groups, Location location,
                           const Context& context) {
  std::vector<Search> searches(groups.size());
  std::vector<Search*> active;
  std::size_t n_residuals = 0;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    active.push_back(&searches[g]);
    n_residuals += groups[g].size();
  }
  const Context sized{context.threads.for_work(n_residuals), context.shards};
  sized.threads.run(groups.size(), [&](std::size_t g, auto) {
    std::int64_t low = key_of(kInfinity);
    std::int64_t high = key_of(-kInfinity);
    for (const Residual residual : groups[g]) {
      low = std::min(low, key_of(residual.value));
      high = std::max(high, key_of(residual.value));
    }
    searches[g] = {groups[g], {}, value_of(low), value_of(high)};
  });
  share_ranges(active, context.shards);
  std::vector<double> reaches;
  reaches.reserve(groups.size());
  for (const Search& s : searches)
    reaches.push_back(std::min(s.high - s.low, location.huber_delta));

  while (!active.empty()) {
    narrow_all(active, location.quantile, context);
    share_ranges(active, context.shards);
  }
  std::vector<double> centers;
  centers.reserve(groups.size());
  for (const Search& s : searches) centers.push_back(s.low < kInfinity ? (s.low + s.high) / 2 : 0);
  if (location.huber_delta > 0) add_mean_distances(groups, reaches, centers, sized);
  if (location.least_support > 0) drop_unsupported(groups, location, centers, sized);
  return centers;
}

}  // namespace silvic
