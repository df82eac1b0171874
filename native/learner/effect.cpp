#include "learner/effect.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>

namespace silvic {
namespace {

constexpr std::size_t kKnotGaps = 8;
constexpr double kBeyondKnots = 0.02;  // the share of rows at each end, which may be stray
constexpr std::size_t kMostLevelCells = 63;
constexpr std::size_t kLeastLevelRows = 5;

std::vector<double> quantile_knots(std::span<const double> values) {
  std::vector<double> sorted;
  std::ranges::copy_if(values, std::back_inserter(sorted),
                       [](double value) { return std::abs(value) < 1e300; });
  std::ranges::sort(sorted);
  std::vector<double> knots;
  for (std::size_t k = 0; k <= kKnotGaps && !sorted.empty(); ++k) {
    const double share = kBeyondKnots + (1 - 2 * kBeyondKnots) * static_cast<double>(k) / kKnotGaps;
    const auto rank = nearest_integer(share * static_cast<double>(sorted.size() - 1));
    const double knot = sorted[rank] + 0.0;  // -0 becomes 0, since they sort in either order
    // A line between nearer knots would be lost to rounding.
    if (knots.empty() || knot - knots.back() > 1e-12 * std::abs(knot) + 1e-200)
      knots.push_back(knot);
  }
  return knots;
}

std::vector<double> frequent_levels(std::span<const double> codes) {
  std::map<double, std::size_t> counts;
  for (const double code : codes) {
    if (code >= 0) ++counts[code];
  }
  std::vector<std::pair<std::size_t, double>> ranked;
  for (const auto& [code, count] : counts) {
    if (count >= kLeastLevelRows) ranked.emplace_back(count, code);
  }
  std::ranges::sort(ranked);
  std::vector<double> levels;
  for (const auto& own : std::span(ranked).last(std::min(ranked.size(), kMostLevelCells))) {
    levels.push_back(own.second);
  }
  return levels;
}

}  // namespace

Effect::Effect(std::uint32_t feature, bool is_categorical, std::span<const double> values,
               std::span<const double> weights)
    : feature_(feature),
      is_categorical_(is_categorical),
      knots_(is_categorical ? frequent_levels(values) : quantile_knots(values)),
      cells_(knots_.size() + 1) {
  for (std::size_t row = 0; row < values.size(); ++row) {
    const Place own = places_.emplace_back(place_of(values[row]));
    cells_[own.cell].weight += weights[row];
    cells_[own.cell].back += weights[row] * own.back;
    ++cells_[own.cell].count;
  }
  if (cells_.back().count == 0) cells_.pop_back();
}

Effect::Place Effect::place_of(double value) const {
  const auto at = [&](auto knot) { return static_cast<std::uint32_t>(knot - knots_.begin()); };
  if (is_categorical_ || std::isnan(value) || knots_.empty()) {
    return {at(std::ranges::find(knots_, value))};
  }
  const std::uint32_t cell = at(std::lower_bound(knots_.begin(), knots_.end() - 1, value));
  if (cell == 0 || value >= knots_[cell]) return {cell};
  return {cell, (knots_[cell] - value) / (knots_[cell] - knots_[cell - 1])};
}

// The cells beyond those of `values` get the mean.
Effect::Shape Effect::centred(Kind kind, std::vector<double> values) const {
  double sum = 0;
  double weight = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    sum +=
        cells_[k].weight * values[k] + (k > 0 ? cells_[k].back * (values[k - 1] - values[k]) : 0);
    weight += cells_[k].weight;
  }
  for (double& value : values) value -= sum / weight;
  values.resize(n_cells());
  return {kind, std::move(values)};
}

std::vector<Effect::Shape> Effect::shapes() const {
  std::vector<Shape> found;
  for (std::size_t k = is_categorical_ ? 0 : knots_.size(); k < n_cells(); ++k) {
    std::vector<double> flags(n_cells());
    flags[k] = 1;
    found.push_back(centred(kStep, std::move(flags)));
  }
  if (is_categorical_ || knots_.size() < 2) return found;
  // In units of about a standard deviation.
  const double unit = (knots_.back() - knots_.front()) / (knots_.size() > 2 ? 4 : 2);
  for (std::size_t k = 0; k + 1 < knots_.size(); ++k) {
    std::vector<double> distances = knots_;
    for (double& knot : distances) knot = std::abs(knot - knots_[k]) / unit;
    found.push_back(centred(k == 0 ? kLine : kBend, std::move(distances)));
  }
  return found;
}

Condition Effect::condition(std::size_t first, std::size_t middle, bool missing_is_zero) const {
  Condition test{feature_, 0, Missing::nan, false, {}};
  if (is_categorical_) {
    for (std::size_t k = first; k < middle; ++k) {
      test.levels.insert(static_cast<std::uint32_t>(knots_[k]));
    }
    return test;
  }
  // Without values between two knots there is no line, but a step half-way.
  test.threshold = middle == knots_.size()   ? kInfinity
                   : cells_[middle].back > 0 ? knots_[middle - 1]
                                             : (knots_[middle - 1] + knots_[middle]) / 2;
  if (n_cells() > knots_.size()) return test;
  std::int64_t lead = 0;
  for (std::size_t k = 0; k < n_cells(); ++k) lead += (k < middle ? 1 : -1) * cells_[k].count;
  test.missing = missing_is_zero ? Missing::none : Missing::nan;
  test.missing_left = lead >= 0;
  return test;
}

LinearLeaf Effect::line(std::size_t cell, std::span<const double> by_cell) const {
  if (cells_[cell].back == 0) return {by_cell[cell], {}};
  const double low = knots_[cell - 1];
  const double high = knots_[cell];
  const double slope = (by_cell[cell] - by_cell[cell - 1]) / (high - low);
  const double centre = high - cells_[cell].back / cells_[cell].weight * (high - low);
  const LinearLeaf leaf{by_cell[cell] - slope * high, {{feature_, slope, centre, low, high}}};
  return std::isfinite(leaf.constant) ? leaf : LinearLeaf{by_cell[cell], {}};
}

Tree Effect::tree(std::span<const double> by_cell, double gain_factor, bool missing_is_zero) const {
  const auto summary = [&](std::size_t first, std::size_t end) {
    NodeSummary node;
    for (std::size_t k = first; k < end; ++k) {
      const LinearLeaf own = line(k, by_cell);
      double mean = own.constant;
      for (const LinearLeaf::Term& term : own.terms) mean += term.coefficient * term.centre;
      node.weight += cells_[k].weight;
      node.value += cells_[k].weight / node.weight * (mean - node.value);
      node.count += cells_[k].count;
    }
    return node;
  };
  TreeBuilder builder(summary(0, n_cells()), n_cells() - 1);
  std::vector<std::pair<std::size_t, std::size_t>> ranges{{0, n_cells()}};  // each leaf's cells
  for (std::size_t leaf = 0; leaf < ranges.size(); ++leaf) {
    while (ranges[leaf].second - ranges[leaf].first > 1) {
      const auto [first, end] = ranges[leaf];
      const std::size_t middle = (first + end) / 2;
      const NodeSummary left = summary(first, middle);
      const NodeSummary right = summary(middle, end);
      const double gap = left.value - right.value;
      const double gain = left.weight / (left.weight + right.weight) * right.weight * gap * gap;
      builder.split(leaf, condition(first, middle, missing_is_zero),
                    std::min(gain_factor * gain, std::numeric_limits<double>::max()), left, right);
      ranges[leaf].second = middle;
      ranges.emplace_back(middle, end);
    }
  }
  Tree whole = std::move(builder).finish();
  if (std::ranges::any_of(cells_, [](const Cell& own) { return own.back > 0; })) {
    for (const auto& [cell, end] : ranges) whole.linear_leaves.push_back(line(cell, by_cell));
  }
  return whole;
}

}  // namespace silvic
