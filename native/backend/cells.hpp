// A bin's three sums packed so that one addition updates them all.
//
// Each field is wide enough for `row_limit()` rows at the extreme values. The gradient is the top
// field, where its sign needs no care.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/sums.hpp"

namespace silvic {

// One 64-bit word: gradient, Hessian (unless all are 1) and count.
class NarrowCells {
 public:
  using Cell = std::uint64_t;

  explicit NarrowCells(Precision precision)
      : count_bits_(precision.unit_hessian ? (64 - precision.bits) / 2
                                           : (64 - 2 * precision.bits) / 3),
        gradient_shift_(precision.unit_hessian ? count_bits_ : 2 * count_bits_ + precision.bits),
        hessian_mask_((Cell{1} << (gradient_shift_ - count_bits_)) - 1) {}

  std::size_t row_limit() const { return (std::size_t{1} << count_bits_) - 1; }

  Cell pack(IntegerGradient row) const {
    return (static_cast<Cell>(row.gradient) << gradient_shift_) |
           ((row.hessian & hessian_mask_) << count_bits_) | 1;
  }

  Sums unpack(const std::uint64_t* words, std::size_t bin) const {
    const Cell cell = words[bin];
    return {static_cast<std::int64_t>(cell) >> gradient_shift_,
            static_cast<std::int64_t>((cell >> count_bits_) & hessian_mask_),
            static_cast<std::int64_t>(cell & row_limit())};
  }

 private:
  int count_bits_;
  int gradient_shift_;
  Cell hessian_mask_;
};

// Two words in one vector register: the gradient, then Hessian and count.
class WideCells {
 public:
  using Cell [[gnu::vector_size(16)]] = std::uint64_t;

  explicit WideCells(Precision precision) : count_bits_((64 - precision.bits) / 2) {}

  std::size_t row_limit() const { return (std::size_t{1} << count_bits_) - 1; }

  Cell pack(IntegerGradient row) const {
    return Cell{static_cast<std::uint64_t>(row.gradient),
                (std::uint64_t{row.hessian} << count_bits_) | 1};
  }

  Sums unpack(const std::uint64_t* words, std::size_t bin) const {
    const std::uint64_t second = words[2 * bin + 1];
    return {static_cast<std::int64_t>(words[2 * bin]),
            static_cast<std::int64_t>(second >> count_bits_),
            static_cast<std::int64_t>(second & row_limit())};
  }

 private:
  int count_bits_;
};

}  // namespace silvic
