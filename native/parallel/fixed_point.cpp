#include "parallel/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "numeric/blocks.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

constexpr std::size_t kSummedValues = 512;

double last_with_exponent_of(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  return std::max(value, std::nextafter(std::ldexp(1.0, exponent), 0.0));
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

double reproducible_sum(std::size_t n, const Terms& terms, double& largest,
                        const Context& context) {
  struct alignas(64) Part {
    std::int64_t largest_bits = 0;
    Limbs limbs{};
  };
  const std::int64_t count = context.shards.total(static_cast<std::int64_t>(n));
  while (true) {
    const double guess = largest;
    const TwoGrids grids(guess, count);
    std::vector<Part> parts(context.threads.count());
    context.threads.run_blocks(n, kSummedValues, [&](auto begin, auto end, auto worker) {
      alignas(64) std::array<double, kSummedValues> room;  // NOLINT(*-member-init)
      const std::span<const double> values = terms(begin, std::span(room).first(end - begin));
      Part& part = parts[worker];
      part.largest_bits = std::max(part.largest_bits, vectorized<largest_bits>(values));
      if (part.largest_bits > magnitude_bits(guess)) return;
      const Limbs limbs = vectorized<sum_limbs>(values, grids);
      part.limbs = {part.limbs[0] + limbs[0], part.limbs[1] + limbs[1]};
    });
    Part all;
    for (const auto& [bits, limbs] : parts) {
      all = {std::max(all.largest_bits, bits), {all.limbs[0] + limbs[0], all.limbs[1] + limbs[1]}};
    }
    context.shards.max({&all.largest_bits, 1});
    const auto found = std::bit_cast<double>(all.largest_bits);
    if (!std::isfinite(found) || found == 0) return found;
    largest = last_with_exponent_of(found);
    if (largest != guess) continue;
    context.shards.sum(all.limbs);
    return grids.decode(all.limbs);
  }
}

double reproducible_sum(std::span<const double> values, const Context& context) {
  const auto stored = [&](auto first, auto room) { return values.subspan(first, room.size()); };
  double largest = 0;
  return reproducible_sum(values.size(), stored, largest,
                          {context.threads.for_work(values.size() / 4), context.shards});
}

}  // namespace silvic
