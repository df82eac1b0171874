#include "numeric/ridge.hpp"

#include <algorithm>
#include <cmath>

namespace silvic {
namespace {

constexpr int kRidgeRounds = 6;
constexpr double kFirstPenalty = 10;
// For each row. The lower limit keeps the equations solvable if inputs are copies.
constexpr double kLeastPenalty = 1e-8;
constexpr double kMostPenalty = 1e4;

// Returns the lower triangle T for which T'T is the inverse of a positive definite square.
std::vector<double> inverse_root(std::vector<double> square, std::size_t n) {
  std::vector<double> root(n * n);
  for (std::size_t a = 0; a < n; ++a) {
    const double scale = 1 / std::sqrt(square[a * n + a]);
    root[a * n + a] = 1;
    for (std::size_t c = 0; c <= a; ++c) root[a * n + c] *= scale;
    for (std::size_t c = a + 1; c < n; ++c) square[a * n + c] *= scale;
    for (std::size_t b = a + 1; b < n; ++b) {
      const double factor = square[a * n + b];
      for (std::size_t c = 0; c <= a; ++c) root[b * n + c] -= factor * root[a * n + c];
      for (std::size_t c = b; c < n; ++c) square[b * n + c] -= factor * square[a * n + c];
    }
  }
  return root;
}

struct Posterior {
  std::vector<double> means, variances;  // the latter over the variance of the noise
};

Posterior posterior(const NormalEquations& sums, const std::vector<double>& penalties) {
  const std::size_t n = penalties.size();
  std::vector<double> square = sums.products;
  for (std::size_t a = 0; a < n; ++a) square[a * n + a] += penalties[a];
  const std::vector<double> root = inverse_root(std::move(square), n);
  Posterior found{std::vector<double>(n), std::vector<double>(n)};
  for (std::size_t a = 0; a < n; ++a) {
    const double* line = &root[a * n];
    double along = 0;
    for (std::size_t b = 0; b <= a; ++b) along += line[b] * sums.with_target[b];
    for (std::size_t b = 0; b <= a; ++b) {
      found.means[b] += line[b] * along;
      found.variances[b] += line[b] * line[b];
    }
  }
  return found;
}

}  // namespace

std::vector<double> solve_ridge(const NormalEquations& sums,
                                const std::vector<std::size_t>& kinds) {
  if (kinds.empty()) return {};
  std::vector<double> penalties(kinds.size(), kFirstPenalty);
  for (int round = 1; round < kRidgeRounds; ++round) {
    const auto [means, variances] = posterior(sums, penalties);
    // By kind: how many coefficients the data decides, and the sum of their squares.
    std::vector<double> decided(std::ranges::max(kinds) + 1);
    std::vector<double> sizes(decided.size());
    double errors = sums.squares;
    double freedom = sums.n_rows - 1;
    for (std::size_t a = 0; a < kinds.size(); ++a) {
      const double share = 1 - penalties[a] * variances[a];
      decided[kinds[a]] += share;
      sizes[kinds[a]] += means[a] * means[a];
      errors -= means[a] * (sums.with_target[a] + penalties[a] * means[a]);
      freedom -= share;
    }
    const double noise = errors / std::max(freedom, 1.0);
    for (std::size_t a = 0; a < kinds.size(); ++a) {
      const double wanted = noise * decided[kinds[a]] / std::max(sizes[kinds[a]], 1e-200);
      penalties[a] = std::clamp(wanted, kLeastPenalty * sums.n_rows, kMostPenalty * sums.n_rows);
    }
  }
  return posterior(sums, penalties).means;
}

}  // namespace silvic
