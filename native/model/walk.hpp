// The steps of a block of rows along a tour, which add up each feature's SHAP value. They are here
// so that each caller's vectorized loop can inline them. contributions.hpp has the formula.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "model/tours.hpp"
#include "numeric/isa.hpp"

namespace silvic::shapley {

inline constexpr std::size_t kTourRows = 32;

using Lanes = std::array<double, kTourRows>;

// One thread's memory for a walk.
struct Path {
  // Makes room for any of the plan's tours, and sets the totals to zero.
  void reset(const Plan& plan) {
    products.resize(plan.n_products);
    passes.resize(plan.depth + 1);
    totals.assign(plan.used.size(), Lanes{});
  }

  // By depth and point: the product on the way down, then the sum over the leaves below.
  std::vector<Lanes> products;
  std::vector<Lanes> passes;  // by depth: o for that edge's feature
  std::vector<Lanes> totals;  // by slot
};

SILVIC_LOOP Lanes sides_of(const Condition& condition, const double* values) {
  Lanes left{};
  if (!condition.is_plain()) {
    for (std::size_t i = 0; i < kTourRows; ++i) left[i] = condition.goes_left(values[i]) ? 1 : 0;
    return left;
  }
  const double if_nan = condition.goes_left(std::numeric_limits<double>::quiet_NaN()) ? 1 : 0;
  for (std::size_t i = 0; i < kTourRows; ++i) {
    const double otherwise = std::isnan(values[i]) ? if_nan : 0;
    left[i] = values[i] <= condition.threshold ? 1 : otherwise;
  }
  return left;
}

// Swaps the feature's old factor in the product for its new one. Going right, the parent's
// product is used for the last time, so its place takes the left child's sum.
SILVIC_LOOP void go_down(const Edge& edge, std::span<const QuadraturePoint> points,
                         const double* values, Path& path) {
  const Lanes before = path.passes[edge.earlier];
  Lanes now = sides_of(*edge.condition, values + edge.slot * kTourRows);
  const double side = edge.is_left ? 1 : 0;
  for (std::size_t i = 0; i < kTourRows; ++i) now[i] = now[i] == side ? before[i] : 0;
  path.passes[edge.depth] = now;
  const double value = edge.value;
  for (std::size_t q = 0; q < points.size(); ++q) {
    const double t = points[q].t;
    const double scale = value / (edge.z_before * (1 - t) + t);
    const double failed = edge.share * value;
    const double fails = edge.z() * (1 - t) * scale;
    const double gain_if_passing = t * scale;
    double* __restrict parent = path.products[(edge.depth - 1) * points.size() + q].data();
    double* __restrict child = path.products[edge.depth * points.size() + q].data();
    for (std::size_t i = 0; i < kTourRows; ++i) {
      const double factor = (before[i] != 0 ? fails : failed) + now[i] * gain_if_passing;
      const double product = parent[i];
      parent[i] = edge.is_left ? product : child[i];
      child[i] = product * factor;
    }
  }
}

// (o - z) / f, for a row that passes all tests on a feature and for one that fails any.
SILVIC_LOOP double ratio_if_passing(double z, double t) { return (1 - z) / (z * (1 - t) + t); }
SILVIC_LOOP double ratio_if_failing(double t) { return -1 / (1 - t); }

// What an edge adds to its feature's ratio, times the point's weight: for a row that passes the
// edge, and for one that first fails there. For a row that failed above, it adds nothing.
SILVIC_LOOP std::pair<double, double> change_at(const Edge& edge, QuadraturePoint point) {
  const auto [t, weight] = point;
  const double earlier = ratio_if_passing(edge.z_before, t);
  return {weight * (ratio_if_passing(edge.z(), t) - earlier),
          weight * (ratio_if_failing(t) - earlier)};
}

// Credits the edge's feature for the leaves below it. If an edge further up tests the same feature,
// that one will credit them with its own (o - z) / f, so only the difference is added here.
SILVIC_LOOP void go_up(const Edge& edge, std::span<const QuadraturePoint> points, Path& path) {
  const Lanes now = path.passes[edge.depth];
  Lanes integral{};
  for (std::size_t q = 0; q < points.size(); ++q) {
    const auto [passes, fails] = change_at(edge, points[q]);
    double* __restrict parent = path.products[(edge.depth - 1) * points.size() + q].data();
    const double* __restrict child = path.products[edge.depth * points.size() + q].data();
    for (std::size_t i = 0; i < kTourRows; ++i) {
      integral[i] += child[i] * (now[i] != 0 ? passes : fails);
    }
    if (edge.is_left) continue;
    for (std::size_t i = 0; i < kTourRows; ++i) parent[i] += child[i];
  }
  const Lanes before = path.passes[edge.earlier];
  for (std::size_t i = 0; i < kTourRows; ++i) path.totals[edge.slot][i] += before[i] * integral[i];
}

SILVIC_LOOP void start_at_root(const Tour& tour, Path& path) {
  Lanes ones{};
  ones.fill(1);
  path.passes[0] = ones;
  std::fill_n(path.products.begin(), tour.points.size(), ones);
}

}  // namespace silvic::shapley
