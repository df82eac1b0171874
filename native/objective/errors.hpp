// The distributions of an accelerated failure time's error, each with a scale of 1.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "numeric/math.hpp"

namespace silvic {

inline constexpr double kLogRootTwoPi = 0.91893853320467274;

// Numbered as in sklearn_silvic/_settings/losses.py.
enum class ErrorKind : std::uint8_t { normal, logistic, extreme };

// A distribution at one point.
struct ErrorPoint {
  double log_density = 0;
  double slope = 0;      // of the negated log density
  double curvature = 0;  // likewise
};

// Beyond this, the extreme-value distribution's terms would drown in their own rounding.
inline double limited(ErrorKind kind, double z) {
  return clamp(z, -1e6, kind == ErrorKind::extreme ? 12 : 1e6);
}

inline ErrorPoint error_at(ErrorKind kind, double z) {
  if (kind == ErrorKind::normal) return {-z * z / 2 - kLogRootTwoPi, z, 1};
  if (kind == ErrorKind::extreme)
    return {z - portable_exp(z), portable_exp(z) - 1, portable_exp(z)};
  const double below = sigmoid(z);
  return {z - 2 * softplus(z), 2 * below - 1, 2 * below * sigmoid(-z)};
}

// Mills's ratio: the normal distribution's share above x, over its density there. For x >= 0.
class MillsRatio {
 public:
  MillsRatio() {
    // The ratio R has the slope x R - 1, from which its Taylor series follows.
    for (std::size_t i = 0; i < series_.size(); ++i) {
      const double x = static_cast<double>(i) / kSteps;
      auto& terms = series_[i];
      terms[0] = i == 0 ? 1.2533141373155003 : by_fraction(x, 30 + static_cast<int>(400 / (x * x)));
      terms[1] = x * terms[0] - 1;
      for (std::size_t k = 2; k < terms.size(); ++k)
        terms[k] = (x * terms[k - 1] + terms[k - 2]) / static_cast<double>(k);
    }
  }

  double operator()(double x) const {
    if (!(x < kEnd)) return by_fraction(x, 12);
    const std::int64_t i = nearest_integer(x * kSteps);
    const double rest = x - as_double(i) / kSteps;
    double sum = 0;
    for (std::size_t k = series_[i].size(); k-- > 0;) sum = sum * rest + series_[i][k];
    return sum;
  }

 private:
  static constexpr std::size_t kSteps = 16;
  static constexpr std::size_t kEnd = 8;

  // Laplace's continued fraction, which needs the more steps the nearer x is to 0.
  static double by_fraction(double x, int n_steps) {
    double fraction = x;
    for (int k = n_steps; k > 0; --k) fraction = x + k / fraction;
    return 1 / fraction;
  }

  std::array<std::array<double, 8>, kEnd * kSteps + 1> series_{};
};

inline double normal_log_tail(double z) {
  static const MillsRatio ratio;
  const double log_density = error_at(ErrorKind::normal, z).log_density;
  if (z > 0) return log_density + portable_log(ratio(z));
  return portable_log(1 - portable_exp(log_density) * ratio(-z));
}

// The logarithms of the shares above z, and below it.
inline double log_share_above(ErrorKind kind, double z) {
  if (kind == ErrorKind::extreme) return -portable_exp(z);
  return kind == ErrorKind::normal ? normal_log_tail(z) : -softplus(z);
}

inline double log_share_below(ErrorKind kind, double z) {
  if (kind != ErrorKind::extreme) return log_share_above(kind, -z);
  return z < -12 ? z - portable_exp(z) / 2 : portable_log(1 - portable_exp(-portable_exp(z)));
}

}  // namespace silvic
