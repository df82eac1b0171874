#include "learner/slopes.hpp"

#include <cmath>

namespace silvic {
namespace {

// Solves a symmetric system of `n` lines, each followed by its right-hand side. An unknown whose
// pivot is not above `least_pivot` adds nothing to those before it, and stays 0.
std::vector<double> solve(std::vector<double> lines, std::size_t n, double least_pivot) {
  const auto at = [&](std::size_t a, std::size_t b) -> double& { return lines[a * (n + 1) + b]; };
  const auto is_free = [&](std::size_t a) { return at(a, a) > least_pivot; };
  for (std::size_t a = 0; a < n; ++a) {
    for (std::size_t b = a + 1; b < n && is_free(a); ++b) {
      const double factor = at(a, b) / at(a, a);
      for (std::size_t c = b; c <= n; ++c) at(b, c) -= factor * at(a, c);
    }
  }
  std::vector<double> unknowns(n);
  for (std::size_t a = n; a-- > 0;) {
    for (std::size_t b = a + 1; b < n; ++b) at(a, n) -= at(a, b) * unknowns[b];
    if (is_free(a)) unknowns[a] = at(a, n) / at(a, a);
  }
  return unknowns;
}

// In the units of z. See LeafMoments.
std::vector<double> newton_slopes(const LeafMoments& moments, std::span<const double> spreads,
                                  double lambda) {
  const std::size_t n = moments.features.size();
  std::vector<double> lines(n * (n + 1));
  for (std::size_t a = 0; a < n; ++a) {
    if (!moments.ranges[a].is_wide()) continue;
    double* line = &lines[a * (n + 1)];
    for (std::size_t b = a; b < n; ++b) {
      line[b] = moments.hessian(a, b) - moments.mean(a) * moments.hessian(b, n);
    }
    line[n] = moments.mean(a) * moments.gradient(n) - moments.gradient(a);
    const double spread = spreads[moments.features[a]] / moments.ranges[a].radius();
    if (lambda > 0) line[a] += lambda * spread * spread;
  }
  return solve(std::move(lines), n, 1e-9 * moments.hessian(n, n));
}

// The variance of a row's Newton step around the best plane through the leaf, times its Hessian.
double unexplained_square(const LeafMoments& moments, std::span<const double> spreads) {
  const std::size_t n = moments.features.size();
  const std::vector<double> slopes = newton_slopes(moments, spreads, 0);
  double left = moments.squares - moments.gradient(n) / moments.hessian(n, n) * moments.gradient(n);
  for (std::size_t a = 0; a < n; ++a) {
    left -= slopes[a] * (moments.mean(a) * moments.gradient(n) - moments.gradient(a));
  }
  const double freedom = as_double(moments.n_rows) - static_cast<double>(n + 1);
  return freedom > 0 ? std::max(left, 0.0) / freedom : kInfinity;
}

// Whether the slopes move a row within the leaf's ranges by far more than all its rows ask for.
// They then cancel out on those rows, but need not on others.
bool are_wild(std::span<const double> slopes, const LeafMoments& moments) {
  const std::size_t n = slopes.size();
  double swing = 0;
  for (const double slope : slopes) swing += std::abs(slope);
  return swing > 2 * std::sqrt(moments.squares / moments.hessian(n, n) * as_double(moments.n_rows));
}

LinearLeaf fit_leaf(double leaf_value, const LeafMoments& moments, double mean_square,
                    std::span<const double> spreads, const TreeParams& params,
                    const Penalties& penalties) {
  const std::size_t n = moments.features.size();
  if (std::cmp_less_equal(moments.n_rows, n) || moments.hessian(n, n) <= 0) return {leaf_value, {}};
  const double noise = mean_square > 0 ? unexplained_square(moments, spreads) / mean_square : 1;
  std::vector<double> slopes = newton_slopes(moments, spreads, penalties.linear_lambda(noise));
  // A plane can fit a few distinct rows by chance, which only looks like a lack of noise.
  if (are_wild(slopes, moments))
    slopes = newton_slopes(moments, spreads, penalties.linear_lambda(1));
  double farthest = 0;  // that the slopes can move a row
  for (std::size_t a = 0; a < n; ++a) {
    if (slopes[a] == 0) continue;
    // Unbounded terms also apply to rows that they were not fitted to.
    const Range own = moments.ranges[a];
    const Range all = params.bounds_linear_terms ? own : moments.extents[a];
    const double beyond = std::max(own.low - all.low, all.high - own.high) / own.radius();
    farthest += std::abs(slopes[a]) * (1 + beyond + std::abs(moments.mean(a)));
  }
  const double rate = params.learning_rate * std::min(1.0, penalties.max_step() / farthest);

  LinearLeaf leaf{leaf_value, {}};
  for (std::size_t a = 0; a < n; ++a) {
    const Range range = moments.ranges[a];
    const Range bounds = params.bounds_linear_terms ? range : Range{-kInfinity, kInfinity};
    const double coefficient = rate * slopes[a] / range.radius();
    if (!std::isnormal(coefficient)) continue;  // LightGBM aborts on a subnormal one
    const double centre = range.middle() + moments.mean(a) * range.radius();
    leaf.terms.push_back({moments.features[a], coefficient, centre, bounds.low, bounds.high});
    leaf.constant -= coefficient * centre;
  }
  return std::isfinite(leaf.constant) ? leaf : LinearLeaf{leaf_value, {}};
}

}  // namespace

std::vector<std::vector<std::uint32_t>> path_features(const Tree& tree,
                                                      std::span<const double> spreads) {
  std::vector<std::vector<std::uint32_t>> features(tree.leaves.size());
  tree.for_each_path([&](std::size_t leaf, const Tree::Path& path) {
    for (const auto& [feature, threshold] : path) {
      if (spreads[feature] > 0) features[leaf].push_back(feature);
    }
  });
  return features;
}

std::vector<LinearLeaf> fit_slopes(const Tree& tree, std::span<const LeafMoments> moments,
                                   std::span<const double> spreads, const TreeParams& params,
                                   const Penalties& penalties) {
  double squares = 0;
  std::int64_t n_rows = 0;
  for (const LeafMoments& own : moments) {
    squares += own.squares;
    n_rows += own.n_rows;
  }
  const double mean_square = squares / as_double(std::max<std::int64_t>(n_rows, 1));
  std::vector<LinearLeaf> leaves;
  leaves.reserve(moments.size());
  for (std::size_t leaf = 0; leaf < moments.size(); ++leaf) {
    leaves.push_back(
        fit_leaf(tree.leaves[leaf].value, moments[leaf], mean_square, spreads, params, penalties));
  }
  return leaves;
}

}  // namespace silvic
