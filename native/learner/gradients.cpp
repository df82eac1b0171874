#include "learner/gradients.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/isa.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBlockRows = 1024;
// A double's leading bits are a piecewise linear log2; this keeps eight bits of its fraction.
constexpr int kLogShift = 44;
constexpr std::int64_t kLogOctave = 1 << (52 - kLogShift);

SILVIC_LOOP Spread spread_of(std::span<const double> values, double per_unit) {
  std::int64_t largest = 0;
  std::int64_t log_sum = 0;
  std::int64_t n_nonzero = 0;
  for (const double value : values) {
    const std::int64_t bits = magnitude_bits(value);
    largest = std::max(largest, bits);
    log_sum += static_cast<std::int64_t>(
        static_cast<std::uint64_t>(magnitude_bits(value * per_unit)) >> kLogShift);
    n_nonzero += bits > 0 ? 1 : 0;
  }
  return {largest, log_sum, n_nonzero};
}

SILVIC_LOOP void multiply(std::span<double> values, const double* __restrict weights) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= weights[i];
}

// Adding noise that is uniform in (-1/2, 1/2) before rounding makes the mean exact. The noise
// stays 2^-17 short of a half, so a value scaled to an integer, give or take its own rounding
// error, stays that integer: in particular the largest never leaves the range.
SILVIC_LOOP std::int64_t round_at_random(double value, std::uint32_t random16) {
  const auto noise = static_cast<double>(static_cast<std::int32_t>(2 * random16) - 0xFFFF);
  return nearest_integer(value + noise * 0x1p-17);
}

template <bool UnitHessian>
SILVIC_LOOP void round_rows(std::span<const Row> ids, const double* __restrict gradients,
                            const double* __restrict hessians, Scales scales, Draws draws,
                            IntegerGradient* __restrict out) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::uint32_t random = draws.of_row(ids[i]);
    out[i].gradient =
        static_cast<std::int32_t>(round_at_random(gradients[i] * scales.gradient, random >> 16));
    out[i].hessian = UnitHessian ? 1
                                 : static_cast<std::uint32_t>(round_at_random(
                                       hessians[i] * scales.hessian, random & 0xFFFF));
  }
}

// Interleaves the rows' fixed-point gradients and Hessians. Null `hessians` are all 1.
SILVIC_LOOP void encode_pairs(std::size_t n, const double* __restrict gradients,
                              const double* __restrict hessians, FixedPoint gradient_grid,
                              FixedPoint hessian_grid, std::int64_t* __restrict pairs) {
  for (std::size_t i = 0; i < n; ++i) {
    pairs[2 * i] = gradient_grid.encode(gradients[i]);
    pairs[2 * i + 1] = hessian_grid.encode(hessians == nullptr ? 1 : hessians[i]);
  }
}

// The scale that takes the largest value to `top`. Values too small for that all round to zero.
double scale_for(const Spread& spread, std::int64_t top) {
  return spread.largest() > 1e-280 ? static_cast<double>(top) / spread.largest() : 1;
}

}  // namespace

int Spread::octaves(double per_unit) const {
  if (n_nonzero == 0) return 0;
  const std::int64_t excess =
      (magnitude_bits(largest() * per_unit) >> kLogShift) - log_sum / n_nonzero;
  return static_cast<int>((excess + kLogOctave - 1) / kLogOctave);
}

void Spread::merge(const Spread& other) {
  largest_bits = std::max(largest_bits, other.largest_bits);
  log_sum += other.log_sum;
  n_nonzero += other.n_nonzero;
}

Gradients::Gradients(const Dataset& data, Objective& objective, const Context& context)
    : data_(data),
      objective_(objective),
      weights_(objective.targets().weights),
      threads_(context.threads.for_work(data.n_rows())),
      shards_(context.shards),
      unit_hessian_(shards_.total(std::ssize(weights_)) == 0 && objective.has_unit_hessian()),
      gradients_(data.n_rows()),
      hessians_(unit_hessian_ ? 0 : data.n_rows()) {}

void Gradients::compute(std::size_t output, const Scores& scores, double unit) {
  per_unit_ = 1 / unit;
  std::vector<std::array<Spread, 2>> spreads(threads_.count());
  threads_.run_blocks(data_.n_rows(), kBlockRows, [&](auto begin, auto end, auto worker) {
    const auto gradients = gradients_.span().subspan(begin, end - begin);
    const auto hessians =
        unit_hessian_ ? std::span<double>{} : hessians_.span().subspan(begin, end - begin);
    objective_.derivatives(output, scores, begin, gradients, hessians);
    if (!weights_.empty()) {
      vectorized<multiply>(gradients, &weights_[begin]);
      vectorized<multiply>(hessians, &weights_[begin]);
    }
    spreads[worker][0].merge(vectorized<spread_of>(gradients, per_unit_));
    spreads[worker][1].merge(vectorized<spread_of>(hessians, per_unit_));
  });

  const auto merged = [](const std::vector<std::array<Spread, 2>>& pairs) {
    std::array<Spread, 2> all;
    for (const auto& pair : pairs) {
      all[0].merge(pair[0]);
      all[1].merge(pair[1]);
    }
    return all;
  };
  const auto [g, h] =
      merged(shards_.gather_items(std::vector<std::array<Spread, 2>>{merged(spreads)}));
  gradient_spread_ = g;
  hessian_spread_ = h;
  if (unit_hessian_) hessian_spread_.largest_bits = magnitude_bits(1.0);
  require(gradient_spread_.largest() < 1e280 && hessian_spread_.largest() < 1e280,
          "training diverged: the gradients overflow. Lower learning_rate, or set max_delta_step.");
}

Quantization Gradients::choose_quantization(int bits) const {
  if (bits == 0) {
    // Up to this many rows the time goes into scanning bins, and precision is nearly free.
    constexpr std::int64_t kSmallRows = 1 << 14;
    constexpr int kLeastBits = 12;
    // A typical gradient spans at least 4 steps, so outliers can't flatten the other rows.
    constexpr int kSpareBits = 3;
    const int octaves =
        std::max(gradient_spread_.octaves(per_unit_), hessian_spread_.octaves(per_unit_) - 1);
    bits = data_.n_global_rows() <= kSmallRows
               ? Precision::kMaxBits
               : std::clamp(octaves + kSpareBits, kLeastBits, Precision::kMaxBits);
  }
  // Keeps every sum exact as a double. It binds from 2^27 rows on.
  const auto n_rows = static_cast<std::uint64_t>(data_.n_global_rows());
  bits = std::min(bits, kExactBits - static_cast<int>(std::bit_width(n_rows)));
  return {{bits, unit_hessian_},
          {scale_for(gradient_spread_, (1 << (bits - 1)) - 1),
           unit_hessian_ ? 1 : scale_for(hessian_spread_, (1 << bits) - 1)}};
}

void Gradients::round(const Quantization& quantization, Draws draws,
                      std::span<IntegerGradient> out) const {
  threads_.run_blocks(data_.n_rows(), kBlockRows, [&](auto begin, auto end, auto) {
    const auto ids = data_.ids().subspan(begin, end - begin);
    if (unit_hessian_) {
      vectorized<round_rows<true>>(ids, &gradients_[begin], nullptr, quantization.scales, draws,
                                   &out[begin]);
    } else {
      vectorized<round_rows<false>>(ids, &gradients_[begin], &hessians_[begin], quantization.scales,
                                    draws, &out[begin]);
    }
  });
}

LeafSums Gradients::sum_by_leaf(std::span<const LeafId> leaf_of_row, std::size_t n_leaves,
                                std::span<const std::uint8_t> in_bag) const {
  LeafSums sums{FixedPoint(gradient_spread_.largest(), data_.n_global_rows()),
                FixedPoint(hessian_spread_.largest(), data_.n_global_rows()),
                std::vector<std::int64_t>(2 * n_leaves)};
  std::vector<Buffer<std::int64_t>> partial(threads_.count());
  threads_.run_blocks(data_.n_rows(), kBlockRows, [&](auto begin, auto end, auto worker) {
    // One more pair takes the rows outside the bag.
    if (partial[worker].empty()) partial[worker] = Buffer<std::int64_t>(2 * (n_leaves + 1));
    std::int64_t* __restrict totals = partial[worker].data();
    std::array<std::int64_t, 2 * kBlockRows> pairs;  // NOLINT(*-member-init): written next
    vectorized<encode_pairs>(end - begin, &gradients_[begin],
                             unit_hessian_ ? nullptr : &hessians_[begin], sums.gradient_grid,
                             sums.hessian_grid, pairs.data());
    for (std::size_t row = begin; row < end; ++row) {
      std::size_t leaf = leaf_of_row.empty() ? 0 : leaf_of_row[row];
      if (!in_bag.empty()) leaf += (n_leaves - leaf) * (1 - in_bag[row]);
      totals[2 * leaf] += pairs[2 * (row - begin)];
      totals[2 * leaf + 1] += pairs[2 * (row - begin) + 1];
    }
  });
  for (const auto& totals : partial) {
    for (std::size_t i = 0; i < sums.pairs.size() && !totals.empty(); ++i) {
      sums.pairs[i] += totals[i];
    }
  }
  shards_.sum(sums.pairs);
  return sums;
}

}  // namespace silvic
