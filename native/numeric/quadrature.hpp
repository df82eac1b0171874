// Gauss-Legendre quadrature on [0, 1]: n points integrate polynomials below degree 2n exactly.
#pragma once

#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

namespace silvic {

struct QuadraturePoint {
  double t;
  double weight;
};

// For angles from 0 to pi. The system's cosine may differ in the last bit between machines.
inline double series_cos(double angle) {
  double sum = 1;
  for (int k = 30; k > 0; k -= 2) sum = 1 - sum * angle * angle / (k * (k - 1));
  return sum;
}

// The points are the roots of the n-th Legendre polynomial, found by Newton's method.
inline std::vector<QuadraturePoint> gauss_legendre(std::size_t n) {
  const auto degree = static_cast<double>(n);
  std::vector<QuadraturePoint> points;
  for (std::size_t i = 0; i < n; ++i) {
    double x = series_cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (degree + 0.5));
    double slope = 1;
    for (int step = 0; step < 6; ++step) {
      double lower = 1;
      double value = x;
      for (std::size_t j = 2; j <= n; ++j) {
        const auto k = static_cast<double>(j);
        lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
      }
      slope = degree * (lower - x * value) / (1 - x * x);
      x -= value / slope;
    }
    points.push_back({(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

}  // namespace silvic
