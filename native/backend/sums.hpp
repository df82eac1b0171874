// Integer gradients, and their sums over rows and over a feature's bins.
#pragma once

#include <cstddef>
#include <cstdint>

#include "numeric/anywhere.hpp"

namespace silvic {

struct IntegerGradient {
  std::int32_t gradient;
  std::uint32_t hessian;
};

// |gradient| < 2^(bits - 1) and hessian < 2^bits. With `unit_hessian`, every Hessian is 1.
struct Precision {
  static constexpr int kMinBits = 2;
  static constexpr int kMaxBits = 24;

  int bits = kMaxBits;
  bool unit_hessian = false;

  std::int64_t largest_gradient() const { return (std::int64_t{1} << (bits - 1)) - 1; }
};

struct Sums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t count = 0;

  SILVIC_ANYWHERE static Sums of(IntegerGradient row) { return {row.gradient, row.hessian, 1}; }

  SILVIC_ANYWHERE friend Sums operator+(Sums a, Sums b) {
    return {a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count};
  }
  SILVIC_ANYWHERE friend Sums operator-(Sums a, Sums b) {
    return {a.gradient - b.gradient, a.hessian - b.hessian, a.count - b.count};
  }
  friend bool operator==(Sums, Sums) = default;
};

// The bins from `begin` up to, but without, `end`. By default it has all.
struct BinRange {
  std::size_t begin = 0;
  std::size_t end = 1 << 16;
};

// One feature's cumulative sums: entry b covers bins 0 to b.
struct BinSums {
  const std::int64_t* gradient;
  const std::int64_t* hessian;
  const std::int64_t* count;

  Sums through(std::size_t bin) const { return {gradient[bin], hessian[bin], count[bin]}; }
};

}  // namespace silvic
