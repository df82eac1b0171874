// The screen's inner loop. Compilers don't vectorize it by themselves, so it is written in vectors.
//
// With c the curvature of one side, g its gradient and C the curvature of both, a threshold scores
// G^2 / C + C (g - c G / C)^2 / (c (C - c)). The loop finds each lane's largest last fraction,
// and the stretch of bins where the fraction comes near that.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backend/cells.hpp"
#include "data/layout.hpp"
#include "numeric/isa.hpp"
#include "numeric/math.hpp"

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
  // See SplitGain::is_strong. It takes the first, plus the second for each of a feature's cut bits.
  float strong = 0;
  float strong_per_bit = 0;

  // The limits on the two sides of a strong split, and of any other.
  struct Limits {
    std::uint32_t count = 0;
    float product = 0;  // of their curvatures
  } least, usual;
};

// Each lane has two entries, for its even and its odd bins.
struct alignas(64) Peaks {
  static constexpr std::size_t kChunkBins = 16;
  static constexpr float kNear = 0.97F;
  using Entries = std::array<std::int32_t, 2 * kLanes>;

  static constexpr std::size_t entry(std::size_t lane, std::size_t odd) {
    return lane / 2 * 4 + lane % 2 + 2 * odd;
  }

  Entries value{};  // the bits of floats that are never negative, which order as those do
  // Outside these chunks of a sweep, all fractions are below kNear of the value.
  Entries first{};
  Entries last{};
};

struct Sweep {
  const Word* first;    // bin
  std::ptrdiff_t step;  // in cells, to the next bin up or down
  std::size_t n_bins;
  const Word* start;  // a bin's worth of cells that are on the side from the beginning
  // Whether the side stays far smaller than the node, as for a sparse feature. Once it is large
  // enough for a leaf, the limits then hardly matter, and leaving them out still gives a bound.
  bool stays_small;
  const float* cut_bits;  // by the entries of Peaks
};

// As many lanes as a register has words. Two bins' sums fill a register of floats.
template <std::size_t Words, bool CountsAreHessians, std::size_t Bytes>
class Strip {
  static constexpr std::size_t kWidth = Bytes / sizeof(Word);
  using Wide = typename VectorOf<Word, Bytes>::Type;
  using Bits = typename VectorOf<std::uint32_t, Bytes>::Type;
  using Ints = typename VectorOf<std::int32_t, Bytes>::Type;
  using Floats = typename VectorOf<float, Bytes>::Type;
  using StoredWide = typename VectorOf<Word, Bytes>::InMemory;
  using StoredInts = typename VectorOf<std::int32_t, Bytes>::InMemory;
  using StoredFloats = typename VectorOf<float, Bytes>::InMemory;
  using Side = std::array<Wide, Words>;
  // Makes the gradient positive, so that a logical shift can cut it.
  static constexpr Word kBias = Word{1} << 63;

 public:
  // Raises the entries from `at` on.
  SILVIC_LOOP static void sweep(Sweep sweep, const CellFormat& format, const ScreenTerms& terms,
                                Peaks& out, std::size_t at) {
    const std::ptrdiff_t step = sweep.step * static_cast<std::ptrdiff_t>(Words);
    Side side{Wide{} + kBias};
    add(side, sweep.start);
    Ints peaks = *reinterpret_cast<StoredInts*>(&out.value[at]);
    Ints first = *reinterpret_cast<StoredInts*>(&out.first[at]);
    Ints last = *reinterpret_cast<StoredInts*>(&out.last[at]);
    const Floats cut_bits = *reinterpret_cast<const StoredFloats*>(sweep.cut_bits + at);
    const Floats strong = terms.strong + terms.strong_per_bit * cut_bits;
    Ints chunk{};
    std::ptrdiff_t offset = 0;
    bool is_roomy = false;
    for (std::size_t b = 0; b < sweep.n_bins; chunk += 1) {
      const std::size_t end = std::min(b + Peaks::kChunkBins, sweep.n_bins);
      Ints own{};
      const auto add_pairs_of_bins = [&](auto has_limits) __attribute__((always_inline)) {
        for (; b + 1 < end; b += 2, offset += 2 * step) {
          add(side, sweep.first + offset);
          const Side before = side;
          add(side, sweep.first + offset + step);
          raise<has_limits>(own, before, side, format, terms, strong);
        }
      };
      if (sweep.stays_small && !is_roomy) is_roomy = have_rows(side, format, terms.usual.count);
      if (is_roomy) {
        add_pairs_of_bins(std::false_type{});
      } else {
        add_pairs_of_bins(std::true_type{});
      }
      if (b < end) {
        add(side, sweep.first + offset);
        raise<true>(own, side, side, format, terms, strong);
        ++b;
      }
      const Ints is_far_higher = (Floats)own * Peaks::kNear > (Floats)peaks;
      peaks = peaks > own ? peaks : own;
      const Ints is_near = (Floats)own >= (Floats)peaks * Peaks::kNear;
      const Ints lower = chunk < first ? chunk : first;
      const Ints higher = chunk > last ? chunk : last;
      first = is_far_higher ? chunk : is_near ? lower : first;
      last = is_far_higher ? chunk : is_near ? higher : last;
    }
    *reinterpret_cast<StoredInts*>(&out.value[at]) = peaks;
    *reinterpret_cast<StoredInts*>(&out.first[at]) = first;
    *reinterpret_cast<StoredInts*>(&out.last[at]) = last;
  }

 private:
  SILVIC_LOOP static void add(Side& side, const Word* cells) {
    Wide first = *reinterpret_cast<const StoredWide*>(cells);
    if constexpr (Words == 1) {
      side[0] += first;
    } else if constexpr (Words == 2) {
      const Wide second = *reinterpret_cast<const StoredWide*>(cells + kWidth);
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

  SILVIC_LOOP static bool have_rows(const Side& side, const CellFormat& format, Word n_rows) {
    const Wide spare = (side[Words - 1] & format.row_limit()) - n_rows;
    Word signs = 0;
    for (std::size_t i = 0; i < kWidth; ++i) signs |= spare[i];
    return signs < kBias;
  }

  template <bool HasLimits>
  SILVIC_LOOP static void raise(Ints& peaks, const Side& a, const Side& b, const CellFormat& format,
                                const ScreenTerms& terms, const Floats& strong) {
    constexpr std::make_index_sequence<2 * kWidth> kHalves;
    const Word gradient_shift = format.gradient_shift() + terms.gradient_shift;
    const Word hessian_shift = format.hessian_shift() + terms.hessian_shift;
    const Wide by_gradient = Wide{} + gradient_shift;
    const Wide by_hessian = Wide{} + hessian_shift;
    Bits gradient;
    Bits hessian;
    Bits count;
    cut(gradient, a[0] >> by_gradient, b[0] >> by_gradient, kHalves);
    cut(count, a[Words - 1], b[Words - 1], kHalves);
    gradient -= static_cast<std::uint32_t>(kBias >> gradient_shift);
    count &= static_cast<std::uint32_t>(format.row_limit());
    if constexpr (CountsAreHessians) {
      hessian = count;
    } else {
      cut(hessian, a[Words / 2] >> by_hessian, b[Words / 2] >> by_hessian, kHalves);
      hessian &= static_cast<std::uint32_t>(format.hessian_mask() >> terms.hessian_shift);
    }

    const Floats g = __builtin_convertvector((Ints)gradient, Floats);
    const Floats h = __builtin_convertvector((Ints)hessian, Floats);
    const Ints is_strong = (Floats)((Ints)(g - h * terms.plain_mean) & 0x7FFFFFFF) > strong;
    const Floats own = h + terms.lambda;
    const Floats excess = g - own * terms.mean;
    const auto product = (Ints)(own * (terms.curvature - own));
    const Ints of_strong = Ints{} + std::bit_cast<std::int32_t>(terms.least.product);
    const Ints of_others = Ints{} + std::bit_cast<std::int32_t>(terms.usual.product);
    const Ints least = CountsAreHessians || !HasLimits ? of_strong
                       : is_strong                     ? of_strong
                                                       : of_others;
    const auto fraction =
        (Ints)((excess * excess + terms.slack) / (Floats)(product > least ? product : least));
    const auto left = (Ints)count;
    const auto right = (Ints)(terms.count - count);
    const auto rows = (Ints)(is_strong ? Bits{} + terms.least.count : Bits{} + terms.usual.count);
    const Ints found = !HasLimits                             ? fraction
                       : rows > (left < right ? left : right) ? Ints{}
                                                              : fraction;
    peaks = peaks > found ? peaks : found;
  }
};

template <std::size_t Words, bool CountsAreHessians>
struct SweepBins {
  template <std::size_t Bytes>
  SILVIC_LOOP static void run(Sweep sweep, std::size_t n_lanes, CellFormat format,
                              ScreenTerms terms, Peaks* peaks) {
    if constexpr (Bytes / sizeof(Word) == kLanes) {
      if (n_lanes <= kLanes / 2) return run<Bytes / 2>(sweep, n_lanes, format, terms, peaks);
    }
    for (std::size_t lane = 0; lane < n_lanes; lane += Bytes / sizeof(Word)) {
      const Sweep own{sweep.first + lane * Words, sweep.step,        sweep.n_bins,
                      sweep.start + lane * Words, sweep.stays_small, sweep.cut_bits};
      Strip<Words, CountsAreHessians, Bytes>::sweep(own, format, terms, *peaks, 2 * lane);
    }
  }
};

// Each lane's score if every bin had an output of its own, which no set of levels can beat. The
// panel is a dense one, of kLanes lanes or half as many.
template <std::size_t Words>
SILVIC_LOOP std::array<double, kLanes> score_levels_apart(Cells panel, std::size_t width,
                                                          std::size_t n_bins) {
  std::array<double, kLanes> totals{};
  const auto add_bins = [&](auto n_lanes) __attribute__((always_inline)) {
    for (const Word* bin = panel.words; bin < panel.at(n_bins * n_lanes); bin += n_lanes * Words) {
      constexpr std::size_t kWidth = decltype(n_lanes)::value;
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < kWidth; ++lane) {
        const Sums sums = panel.format.unpack<Words>(bin + lane * Words);
        const double gradient = as_double(sums.gradient);
        totals[lane] += gradient * gradient / (as_double(sums.hessian) + 1e-200);
      }
    }
  };
  if (width == kLanes)
    add_bins(std::integral_constant<std::size_t, kLanes>{});
  else
    add_bins(std::integral_constant<std::size_t, kLanes / 2>{});
  return totals;
}

}  // namespace silvic
