#include "data/row_sample.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/require.hpp"

namespace silvic {

std::vector<Row> sample_rows(std::span<const Row> ids, std::span<const std::uint32_t> strata,
                             std::span<const std::int64_t> wanted, Draws draws,
                             Collective& shards) {
  require(strata.empty() || strata.size() == ids.size(), "strata and ids differ in length");
  require(std::ranges::all_of(wanted, [](auto n) { return n >= 0; }), "a sample size is negative");
  const auto stratum = [&](std::size_t i) -> std::size_t { return strata.empty() ? 0 : strata[i]; };
  require(strata.empty() ? !wanted.empty() : std::ranges::max(strata) < wanted.size(),
          "a stratum has no sample size");

  // For each stratum, finds the cutoff: the smallest hash that is left out of the sample. Each
  // round settles one of its bytes, from counts alone, so shards need not exchange hashes.
  constexpr int kDigitBits = 8;
  constexpr std::size_t kDigits = 1U << kDigitBits;
  std::vector<std::uint64_t> cutoffs(wanted.size());
  std::vector<std::int64_t> lacking(wanted.begin(), wanted.end());
  std::vector<Row> open;  // the rows that the cutoffs' bytes so far leave undecided
  for (int shift = 32 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    std::vector<std::int64_t> counts(wanted.size() * kDigits);
    // The first two rounds look at all rows, and the second lists those for the rest.
    const bool is_first = shift == 32 - kDigitBits;
    const bool lists = shift == 32 - 2 * kDigitBits;
    const std::size_t n = is_first || lists ? ids.size() : open.size();
    for (std::size_t at = 0; at < n; ++at) {
      check_interrupt(at);
      const std::size_t i = is_first || lists ? at : open[at];
      const std::uint64_t digit = (draws.of_row(ids[i]) - cutoffs[stratum(i)]) >> shift;
      if (digit >= kDigits) continue;
      ++counts[stratum(i) * kDigits + digit];
      if (lists) open.push_back(static_cast<Row>(i));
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

  std::vector<Row> chosen(
      std::min<std::size_t>(std::reduce(wanted.begin(), wanted.end()), ids.size()) + 1);
  std::size_t n_chosen = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    check_interrupt(i);
    chosen[n_chosen] = static_cast<Row>(i);
    n_chosen += draws.of_row(ids[i]) < cutoffs[stratum(i)] ? 1 : 0;
  }
  chosen.resize(n_chosen);
  return chosen;
}

}  // namespace silvic
