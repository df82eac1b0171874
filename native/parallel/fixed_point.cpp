#include "parallel/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "numeric/isa.hpp"

namespace silvic {
namespace {

constexpr std::size_t kSummedValues = 4096;

SILVIC_LOOP std::int64_t largest_bits(std::span<const double> values) {
  std::int64_t largest = 0;
  for (const double value : values) largest = std::max(largest, magnitude_bits(value));
  return largest;
}

using Limbs = TwoGrids::Limbs;

SILVIC_LOOP Limbs sum_limbs(std::span<const double> values, TwoGrids grids) {
  std::int64_t high = 0;
  std::int64_t low = 0;
  for (const double value : values) {
    const Limbs own = grids.encode(value);
    high += own[0];
    low += own[1];
  }
  return {high, low};
}

}  // namespace

FixedPoint::FixedPoint(double largest, std::int64_t count) {
  const auto count_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  int exponent = 0;
  std::frexp(largest, &exponent);
  const int bits = std::min(kExactBits - 1, 62 - count_bits);
  scale_ = std::ldexp(1.0, std::min(bits - exponent, 1000));
}

double reproducible_sum(std::span<const double> values, const Context& context) {
  const Threads threads = context.threads.for_work(values.size() / 4);
  std::vector<std::int64_t> maxima(threads.count());
  threads.run_blocks(values.size(), kSummedValues, [&](auto begin, auto end, auto worker) {
    const auto largest = vectorized<largest_bits>(values.subspan(begin, end - begin));
    maxima[worker] = std::max(maxima[worker], largest);
  });
  std::int64_t bits = *std::max_element(maxima.begin(), maxima.end());
  context.shards.max({&bits, 1});
  const auto largest = std::bit_cast<double>(bits);
  if (!std::isfinite(largest)) return largest;

  const TwoGrids grids(largest, context.shards.total(std::ssize(values)));
  std::vector<Limbs> partial(threads.count());
  threads.run_blocks(values.size(), kSummedValues, [&](auto begin, auto end, auto worker) {
    const Limbs limbs = vectorized<sum_limbs>(values.subspan(begin, end - begin), grids);
    partial[worker] = {partial[worker][0] + limbs[0], partial[worker][1] + limbs[1]};
  });
  Limbs total{};
  for (const Limbs& limbs : partial) total = {total[0] + limbs[0], total[1] + limbs[1]};
  context.shards.sum(total);
  return grids.decode(total);
}

}  // namespace silvic
