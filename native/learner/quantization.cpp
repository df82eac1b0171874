#include "learner/quantization.hpp"

#include <algorithm>

#include "numeric/require.hpp"

namespace silvic {
namespace {

// log2 of a magnitude over the one whose rough logarithm is `log`, rounded up.
int octaves_above(double magnitude, std::int64_t log) {
  constexpr std::int64_t kOctave = 1 << (52 - Spread::kLogShift);
  const std::int64_t excess = (magnitude_bits(magnitude) >> Spread::kLogShift) - log;
  return static_cast<int>((excess + kOctave - 1) / kOctave);
}

// The same for the largest magnitude over the geometric mean of the nonzero ones.
int octaves(const Spread& spread, double unit) {
  if (spread.n_nonzero == 0) return 0;
  return octaves_above(spread.largest() * (1 / unit), spread.log_sum / spread.n_nonzero);
}

int bits_for_all_rows(const GradientSummary& summary, std::int64_t n_rows) {
  // Small data gets full precision where that costs little. Without a Hessian to store, a cell
  // still takes one word.
  const std::int64_t small_rows = summary.unit_hessian ? 1 << 14 : 1 << 11;
  constexpr int kLeastBits = 12;
  // A typical gradient spans at least 4 steps, so outliers can't flatten the other rows.
  constexpr int kSpareBits = 3;
  if (n_rows <= small_rows) return Precision::kMaxBits;
  const int spread = std::max(octaves(summary.gradients, summary.unit),
                              octaves(summary.hessians, summary.unit) - 1);
  return std::clamp(spread + kSpareBits, kLeastBits, Precision::kMaxBits);
}

// A sample needs few bits. Dividing each value by its row's chance makes all about equal in size,
// except for the rows that are certain to be drawn. And the random draw adds far more noise than
// the rounding does.
int bits_for_sample(Derivatives largest, Chances chances) {
  constexpr int kTypicalBits = 8;
  const double excess =
      std::max(largest.gradient * chances.per_gradient, largest.hessian * chances.per_hessian);
  const int spread = octaves_above(excess, magnitude_bits(1) >> Spread::kLogShift);
  return std::clamp(kTypicalBits + spread, kTypicalBits, Precision::kMaxBits);
}

// The scale that takes the largest value to `top`. Values too small for that all round to zero.
double scale_for(double largest, std::int64_t top) {
  return largest > 1e-280 ? static_cast<double>(top) / largest : 1;
}

}  // namespace

GradientSummary summarize(Spread gradients, Spread hessians, bool unit_hessian, double unit) {
  if (unit_hessian) hessians = {magnitude_bits(1.0)};
  require(gradients.largest() < 1e280 && hessians.largest() < 1e280,
          "training diverged: the gradients overflow. Lower learning_rate, or set max_delta_step.");
  return {unit_hessian, unit, gradients, hessians};
}

Quantization choose_quantization(const GradientSummary& summary, Chances chances, int bits,
                                 std::int64_t n_rows) {
  Derivatives largest{summary.gradients.largest(), summary.hessians.largest()};
  if (!chances.is_for_all) {
    largest = {std::max(largest.gradient, 1 / chances.per_gradient),
               std::max(largest.hessian, 1 / chances.per_hessian)};
  }
  if (bits == 0) {
    bits =
        chances.is_for_all ? bits_for_all_rows(summary, n_rows) : bits_for_sample(largest, chances);
  }
  // Limits the bits so that every sum is exact as a double. That matters only from 2^27 rows on.
  const auto row_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n_rows)));
  bits = std::min(bits, kExactBits - row_bits);
  const bool unit_hessian = summary.unit_hessian && chances.is_for_all;
  const Precision precision{bits, unit_hessian};
  return {precision,
          {scale_for(largest.gradient, precision.largest_gradient()),
           unit_hessian ? 1 : scale_for(largest.hessian, (1 << bits) - 1)}};
}

}  // namespace silvic
