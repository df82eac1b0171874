// Integer sums of gradients, Hessians and rows for every bin of every feature.
//
// Sums are cumulative within a feature: entry b covers bins 0 to b. That form adds and subtracts
// like the plain one, and is what the search for a threshold needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "numeric/buffer.hpp"

namespace silvic {

struct Sums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t count = 0;

  friend Sums operator+(Sums a, Sums b) {
    return {a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count};
  }
  friend Sums operator-(Sums a, Sums b) {
    return {a.gradient - b.gradient, a.hessian - b.hessian, a.count - b.count};
  }
  friend bool operator==(Sums, Sums) = default;
};

// A histogram seen from one feature's first bin. Where every Hessian is 1, `hessian` and `count`
// are the same array.
struct BinSums {
  std::int64_t* gradient;
  std::int64_t* hessian;
  std::int64_t* count;

  bool has_unit_hessian() const { return hessian == count; }
  Sums through(std::size_t bin) const { return {gradient[bin], hessian[bin], count[bin]}; }
  Sums in(std::size_t bin) const { return bin == 0 ? through(0) : through(bin) - through(bin - 1); }

  void add(BinSums other, std::size_t n_bins) const;
  void subtract(BinSums other, std::size_t n_bins) const;
};

class Histogram {
 public:
  Histogram(std::size_t n_bins, bool unit_hessian)
      : n_bins_(n_bins), planes_(bytes(n_bins, unit_hessian) / sizeof(std::int64_t)) {}

  static std::size_t bytes(std::size_t n_bins, bool unit_hessian) {
    return n_bins * (unit_hessian ? 2 : 3) * sizeof(std::int64_t);
  }

  BinSums at(std::size_t offset) {
    std::int64_t* first = planes_.data() + offset;
    return {first, first + planes_.size() - n_bins_, first + n_bins_};
  }

  // Everything in one array, for summing over shards.
  std::span<std::int64_t> flat() { return planes_.span(); }

 private:
  std::size_t n_bins_;
  Buffer<std::int64_t> planes_;
};

}  // namespace silvic
