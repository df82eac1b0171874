#include "data/row_sample.hpp"

#include <algorithm>

#include "numeric/require.hpp"

namespace silvic {

std::vector<Row> sample_rows(std::span<const Row> ids, std::span<const std::uint32_t> strata,
                             std::span<const std::int64_t> wanted, Draws draws,
                             Collective& shards) {
  require(strata.empty() || strata.size() == ids.size(), "strata and ids differ in length");
  const auto stratum = [&](std::size_t i) -> std::size_t { return strata.empty() ? 0 : strata[i]; };
  for (std::size_t i = 0; i < ids.size(); ++i) {
    require(stratum(i) < wanted.size(), "a stratum has no sample size");
  }

  // Finds each stratum's first hash that is not wanted, a byte at a time, from counts alone.
  constexpr int kDigitBits = 8;
  constexpr std::size_t kDigits = 1U << kDigitBits;
  std::vector<std::uint64_t> cutoffs(wanted.size());
  std::vector<std::int64_t> lacking(wanted.begin(), wanted.end());
  for (int shift = 32 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    std::vector<std::int64_t> counts(wanted.size() * kDigits);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      check_interrupt(i);
      const std::uint64_t digit = (draws.of_row(ids[i]) - cutoffs[stratum(i)]) >> shift;
      if (digit < kDigits) ++counts[stratum(i) * kDigits + digit];
    }
    shards.sum(counts);
    for (std::size_t s = 0; s < wanted.size(); ++s) {
      std::uint64_t digit = 0;
      for (; digit < kDigits && counts[s * kDigits + digit] <= lacking[s]; ++digit) {
        lacking[s] -= counts[s * kDigits + digit];
      }
      cutoffs[s] += digit << shift;
    }
  }

  std::vector<Row> chosen;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    check_interrupt(i);
    if (draws.of_row(ids[i]) < cutoffs[stratum(i)]) chosen.push_back(static_cast<Row>(i));
  }
  return chosen;
}

}  // namespace silvic
