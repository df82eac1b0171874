// Elementary functions that give the same bits on every machine.
//
// libm's results differ between platforms in the last place, which would change models. These
// use only IEEE-exact operations and no branches, so they also vectorize.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "numeric/anywhere.hpp"

namespace silvic {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// LightGBM reads any feature value from -kNearZero to kNearZero as zero. kBelowZero is the largest
// value under that range.
inline constexpr double kNearZero = 1e-35F;
inline constexpr double kBelowZero =
    -std::bit_cast<double>(std::bit_cast<std::int64_t>(kNearZero) + 1);

// Adding 1.5 * 2^52 to a number below 2^51 in magnitude leaves it, rounded to the nearest
// integer, in the low bits of the sum. That converts both ways on every instruction set.
inline constexpr int kExactBits = 51;
inline constexpr double kRounder = 0x1.8p52;

SILVIC_ANYWHERE inline std::int64_t nearest_integer(double x) {
  return std::bit_cast<std::int64_t>(x + kRounder) - std::bit_cast<std::int64_t>(kRounder);
}

SILVIC_ANYWHERE inline double as_double(std::int64_t n) {
  return std::bit_cast<double>(n + std::bit_cast<std::int64_t>(kRounder)) - kRounder;
}

SILVIC_ANYWHERE inline double round_to_even(double x) { return (x + kRounder) - kRounder; }

// Orders as |x| does, with NaN above infinity. Unlike a floating maximum, an integer one
// vectorizes without fast-math.
SILVIC_ANYWHERE inline std::int64_t magnitude_bits(double x) {
  return std::bit_cast<std::int64_t>(x) & std::numeric_limits<std::int64_t>::max();
}

// Turns a double's bits into an integer that orders as the double does. It is its own inverse.
SILVIC_LOOP std::int64_t flip_order(std::int64_t bits) {
  return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
}

SILVIC_ANYWHERE inline double clamp(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

namespace detail {

// ln 2 in two parts; the first has few enough bits that its multiples are exact.
inline constexpr double kLn2High = 0x1.62e42fep-1;
inline constexpr double kLn2Low = 0x1.f473de6af278fp-30;

inline constexpr auto kExpSeries = [] {
  std::array<double, 14> terms{1.0};
  for (unsigned k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / k;
  return terms;
}();

template <std::size_t Terms>
inline constexpr auto kAtanhSeries = [] {
  std::array<double, Terms> terms{};
  for (unsigned k = 0; k < terms.size(); ++k) terms[k] = 1.0 / (2 * k + 1);
  return terms;
}();

// The terms from `First` on, `Stride` apart, in powers of x.
template <auto Terms, std::size_t First, std::size_t Stride>
SILVIC_ANYWHERE inline double horner(double x) {
  constexpr double kTerm = Terms[First];
  if constexpr (First + Stride >= Terms.size()) {
    return kTerm;
  } else {
    return horner<Terms, First + Stride, Stride>(x) * x + kTerm;
  }
}

// The small terms form four short chains, which a processor works on side by side. The two large
// ones come last, where they add least rounding error.
template <auto Terms>
SILVIC_ANYWHERE inline double polynomial(double x) {
  constexpr double kFirst = Terms[0];
  constexpr double kSecond = Terms[1];
  const double x2 = x * x;
  const double x4 = x2 * x2;
  const double low = horner<Terms, 2, 4>(x4) + horner<Terms, 3, 4>(x4) * x;
  const double high = horner<Terms, 4, 4>(x4) + horner<Terms, 5, 4>(x4) * x;
  return kFirst + (kSecond * x + (low + high * x2) * x2);
}

}  // namespace detail

// Saturates at exp(-708) and exp(708), so the result and its reciprocal are normal numbers.
SILVIC_ANYWHERE inline double portable_exp(double x) {
  x = clamp(x, -708.0, 708.0);
  const double twos = round_to_even(x * 0x1.71547652b82fep0);
  const double rest = (x - twos * detail::kLn2High) - twos * detail::kLn2Low;
  const auto exponent = static_cast<std::uint64_t>(nearest_integer(twos) + 1023);
  return detail::polynomial<detail::kExpSeries>(rest) * std::bit_cast<double>(exponent << 52);
}

// For positive normal numbers.
SILVIC_ANYWHERE inline double portable_log(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t twos = (bits - std::bit_cast<std::int64_t>(0x1.6a09e667f3bcdp-1)) >> 52;
  const auto near_one = std::bit_cast<double>(bits - (twos << 52));
  const double s = (near_one - 1) / (near_one + 1);
  const double rest = 2 * s * detail::polynomial<detail::kAtanhSeries<11>>(s * s);
  return as_double(twos) * detail::kLn2High + (as_double(twos) * detail::kLn2Low + rest);
}

// For magnitudes up to 1/3.
SILVIC_ANYWHERE inline double twice_atanh(double s) {
  return 2 * s * detail::polynomial<detail::kAtanhSeries<15>>(s * s);
}

SILVIC_ANYWHERE inline double sigmoid(double x) { return 1 / (1 + portable_exp(-x)); }

// log(1 + exp(x)), accurate in both tails.
SILVIC_ANYWHERE inline double softplus(double x) {
  const double small = portable_exp(x < 0 ? x : -x);
  const double sum = 1 + small;
  return (x > 0 ? x : 0) + (portable_log(sum) + (small - (sum - 1)) / sum);
}

}  // namespace silvic
