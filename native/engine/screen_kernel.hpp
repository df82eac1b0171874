// The screen's inner loop. Compilers don't vectorize it by themselves, so it is written in vectors.
//
// With c the curvature of one side, g its gradient and C the curvature of both, a threshold scores
// G^2 / C + C (g - c G / C)^2 / (c (C - c)). The loop finds each lane's largest last fraction.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "backend/cells.hpp"
#include "data/layout.hpp"
#include "numeric/isa.hpp"

namespace silvic {

// Sums are cut to 32 bits by the two shifts, and the floats are in those units.
struct ScreenTerms {
  Word gradient_shift = 0;
  Word hessian_shift = 0;
  std::uint32_t count = 0;
  float lambda = 0;
  float curvature = 0;
  float mean = 0;
  float slack = 0;       // added to the numerator
  float plain_mean = 0;  // the node's, without lambda
  float strong = 0;      // see SplitGain::is_strong

  // The limits on the two sides of a strong split, and of any other.
  struct Limits {
    std::uint32_t count = 0;
    float product = 0;  // of their curvatures
  } least, usual;
};

// The bits of floats that are never negative, which order as those do.
using Peaks = std::array<std::int32_t, kLanes>;

struct Sweep {
  const Word* first;    // bin
  std::ptrdiff_t step;  // in cells, to the next bin up or down
  std::size_t n_bins;
  const Word* start;  // a bin's worth of cells that are on the side from the beginning
};

// As many lanes as a register has words. Two bins' sums fill a register of floats.
template <std::size_t Words, std::size_t Bytes>
class Strip {
  static constexpr std::size_t kWidth = Bytes / sizeof(Word);
  using Wide = typename VectorOf<Word, Bytes>::Type;
  using Bits = typename VectorOf<std::uint32_t, Bytes>::Type;
  using Ints = typename VectorOf<std::int32_t, Bytes>::Type;
  using Floats = typename VectorOf<float, Bytes>::Type;
  using Side = std::array<Wide, Words>;
  // Makes the gradient positive, so that a logical shift can cut it.
  static constexpr Word kBias = Word{1} << 63;

 public:
  SILVIC_LOOP static void sweep(Sweep sweep, const CellFormat& format, const ScreenTerms& terms,
                                std::int32_t* out) {
    const std::ptrdiff_t step = sweep.step * static_cast<std::ptrdiff_t>(Words);
    Side side{Wide{} + kBias};
    add(side, sweep.start);
    Ints peaks{};
    const Word* bin = sweep.first;
    for (std::size_t left = sweep.n_bins; left > 1; left -= 2) {
      add(side, bin);
      const Side before = side;
      add(side, bin + step);
      raise(peaks, before, side, format, terms);
      if (left > 2) bin += 2 * step;
    }
    if (sweep.n_bins % 2 != 0) {
      add(side, bin);
      raise(peaks, side, side, format, terms);
    }
    for (std::size_t i = 0; i < kWidth; ++i)
      out[i] = std::max(peaks[i / 2 * 4 + i % 2], peaks[i / 2 * 4 + i % 2 + 2]);
  }

 private:
  SILVIC_LOOP static void add(Side& side, const Word* cells) {
    Wide first;
    Wide second;
    std::memcpy(&first, cells, Bytes);
    if constexpr (Words == 1) {
      side[0] += first;
    } else if constexpr (Words == 2) {
      std::memcpy(&second, cells + kWidth, Bytes);
      add_pairs(side, first, second, std::make_index_sequence<kWidth>{});
    } else {
      for (std::size_t w = 0; w < Words; ++w) {
        for (std::size_t i = 0; i < kWidth; ++i) first[i] = cells[i * Words + w];
        side[w] += first;
      }
    }
  }

  template <std::size_t... I>
  SILVIC_LOOP static void add_pairs(Side& side, const Wide& first, const Wide& second,
                                    std::index_sequence<I...> /*lanes*/) {
    side[0] += __builtin_shufflevector(first, second, (2 * I)...);
    side[1] += __builtin_shufflevector(first, second, (2 * I + 1)...);
  }

  // The words' low halves, two of `a` and two of `b` in turn.
  template <std::size_t... I>
  SILVIC_LOOP static void cut(Bits& out, const Wide& a, const Wide& b,
                              std::index_sequence<I...> /*halves*/) {
    out = (Bits)__builtin_shufflevector((Floats)a, (Floats)b,
                                        (I / 4 * 4 + I % 2 * 2 + I / 2 % 2 * 2 * kWidth)...);
  }

  SILVIC_LOOP static void raise(Ints& peaks, const Side& a, const Side& b, const CellFormat& format,
                                const ScreenTerms& terms) {
    constexpr std::make_index_sequence<2 * kWidth> kHalves;
    const Word gradient_shift = format.gradient_shift() + terms.gradient_shift;
    const Word hessian_shift = format.hessian_shift() + terms.hessian_shift;
    const Wide by_gradient = Wide{} + gradient_shift;
    const Wide by_hessian = Wide{} + hessian_shift;
    Bits gradient;
    Bits hessian;
    Bits count;
    cut(gradient, a[0] >> by_gradient, b[0] >> by_gradient, kHalves);
    cut(hessian, a[Words / 2] >> by_hessian, b[Words / 2] >> by_hessian, kHalves);
    cut(count, a[Words - 1], b[Words - 1], kHalves);
    gradient -= static_cast<std::uint32_t>(kBias >> gradient_shift);
    hessian &= static_cast<std::uint32_t>(format.hessian_mask() >> terms.hessian_shift);
    count &= static_cast<std::uint32_t>(format.row_limit());

    const Floats g = __builtin_convertvector((Ints)gradient, Floats);
    const Floats h = __builtin_convertvector((Ints)hessian, Floats);
    const Ints is_strong = (Floats)((Ints)(g - h * terms.plain_mean) & 0x7FFFFFFF) > terms.strong;
    const Floats own = h + terms.lambda;
    const Floats excess = g - own * terms.mean;
    const auto product = (Ints)(own * (terms.curvature - own));
    const Ints least = is_strong ? Ints{} + std::bit_cast<std::int32_t>(terms.least.product)
                                 : Ints{} + std::bit_cast<std::int32_t>(terms.usual.product);
    const Floats fraction =
        (excess * excess + terms.slack) / (Floats)(product > least ? product : least);
    // Its top bit is set if either side has too few rows.
    const Bits rows = is_strong ? Bits{} + terms.least.count : Bits{} + terms.usual.count;
    const Bits lacking = (count - rows) | (terms.count - count - rows);
    const auto found = (Ints)((Bits)fraction | (lacking & 0x80000000U));
    peaks = peaks > found ? peaks : found;
  }
};

template <std::size_t Words>
struct SweepBins {
  template <std::size_t Bytes>
  SILVIC_LOOP static Peaks run(Sweep sweep, std::size_t n_lanes, CellFormat format,
                               ScreenTerms terms) {
    if constexpr (Bytes / sizeof(Word) == kLanes) {
      if (n_lanes <= kLanes / 2) return run<Bytes / 2>(sweep, n_lanes, format, terms);
    }
    Peaks peaks{};
    for (std::size_t lane = 0; lane < n_lanes; lane += Bytes / sizeof(Word)) {
      const Sweep own{sweep.first + lane * Words, sweep.step, sweep.n_bins,
                      sweep.start + lane * Words};
      Strip<Words, Bytes>::sweep(own, format, terms, &peaks[lane]);
    }
    return peaks;
  }
};

}  // namespace silvic
