#include "data/row_sample.hpp"

#include <algorithm>
#include <functional>

#include "numeric/require.hpp"

namespace silvic {

std::vector<Row> sample_rows(std::span<const Row> ids, std::span<const std::uint32_t> strata,
                             std::span<const std::int64_t> wanted, Draws draws,
                             const Context& context) {
  require(strata.empty() || strata.size() == ids.size(), "strata and ids differ in length");
  require(std::ranges::all_of(wanted, [](auto n) { return n >= 0; }), "a sample size is negative");
  const auto stratum = [&](std::size_t i) -> std::size_t { return strata.empty() ? 0 : strata[i]; };
  require(strata.empty() ? !wanted.empty() : std::ranges::max(strata) < wanted.size(),
          "a stratum has no sample size");
  const Threads threads = context.threads.for_work(ids.size() / wanted.size());
  // Calls `use(row, part)` for all rows, each part having a stretch of them.
  const auto for_each_row = [&](const auto& use) {
    threads.run(threads.count(), [&](std::size_t p, auto) {
      const std::size_t end = ids.size() * (p + 1) / threads.count();
      for (std::size_t i = ids.size() * p / threads.count(); i < end; ++i) {
        check_interrupt(i);
        use(i, p);
      }
    });
  };

  // For each stratum, finds the cutoff: the smallest hash that is left out of the sample. Each
  // round settles one of its bytes, from counts alone, so shards need not exchange hashes.
  constexpr int kDigitBits = 8;
  constexpr std::size_t kDigits = 1U << kDigitBits;
  std::vector<std::uint64_t> cutoffs(wanted.size());
  std::vector<std::int64_t> lacking(wanted.begin(), wanted.end());
  struct alignas(128) Part {
    std::vector<std::int64_t> counts;
    std::vector<Row> rows;
    std::size_t n_rows = 0;
  };
  std::vector<Part> parts(threads.count());
  for (int shift = 32 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    // The first two rounds look at all rows. The second lists those that are still undecided.
    const bool lists = shift == 32 - 2 * kDigitBits;
    const auto count = [&](std::size_t i, std::size_t p) {
      const std::uint64_t digit = (draws.of_row(ids[i]) - cutoffs[stratum(i)]) >> shift;
      if (digit >= kDigits) return;
      ++parts[p].counts[stratum(i) * kDigits + digit];
      if (lists) parts[p].rows.push_back(static_cast<Row>(i));
    };
    for (Part& part : parts) part.counts.assign(wanted.size() * kDigits, 0);
    if (shift >= 32 - 2 * kDigitBits) for_each_row(count);
    std::vector<std::int64_t> counts(wanted.size() * kDigits);
    for (std::size_t p = 0; p < parts.size(); ++p) {
      if (shift < 32 - 2 * kDigitBits) {
        for (const Row row : parts[p].rows) count(row, p);
      }
      std::ranges::transform(counts, parts[p].counts, counts.begin(), std::plus{});
    }
    context.shards.sum(counts);
    for (std::size_t s = 0; s < wanted.size(); ++s) {
      std::uint64_t digit = 0;
      for (; digit < kDigits && counts[s * kDigits + digit] <= lacking[s]; ++digit) {
        lacking[s] -= counts[s * kDigits + digit];
      }
      cutoffs[s] += digit << shift;
    }
  }

  for_each_row([&](std::size_t i, std::size_t p) {
    auto& [counts, rows, n_rows] = parts[p];
    if (n_rows == rows.size()) rows.resize(2 * n_rows + 64);
    rows[n_rows] = static_cast<Row>(i);
    n_rows += draws.of_row(ids[i]) < cutoffs[stratum(i)] ? 1 : 0;
  });
  std::vector<Row> chosen;
  for (const auto& [counts, rows, n_rows] : parts)
    chosen.insert(chosen.end(), rows.data(), rows.data() + n_rows);
  return chosen;
}

}  // namespace silvic
