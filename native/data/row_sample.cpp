#include "data/row_sample.hpp"

#include <algorithm>
#include <functional>

#include "numeric/require.hpp"

namespace silvic {
namespace {

// The rows' hashes and strata. Each thread has one stretch of the rows.
struct HashedRows {
  std::span<const Row> ids;
  std::span<const std::uint32_t> strata;
  Draws draws;
  Threads threads;

  std::uint32_t hash(std::size_t row) const { return draws.of_row(ids[row]); }
  std::size_t stratum(std::size_t row) const { return strata.empty() ? 0 : strata[row]; }

  // Calls `use(row, stretch)`.
  template <class Use>
  void for_each(const Use& use) const {
    threads.run(threads.count(), [&](std::size_t stretch, auto) {
      const std::size_t end = ids.size() * (stretch + 1) / threads.count();
      for (std::size_t row = ids.size() * stretch / threads.count(); row < end; ++row) {
        check_interrupt(row);
        use(row, stretch);
      }
    });
  }
};

// For each stratum, the smallest hash that is left out of the sample. Each round settles one of its
// bytes, from counts alone, so shards need not exchange hashes.
std::vector<std::uint64_t> find_cutoffs(const HashedRows& rows, std::vector<std::int64_t> lacking,
                                        Collective& shards) {
  constexpr int kDigitBits = 8;
  constexpr std::size_t kDigits = 1U << kDigitBits;
  struct alignas(128) Stretch {
    std::vector<std::int64_t> counts;
    std::vector<Row> open;  // the rows that the cutoffs' first bytes leave undecided
  };
  std::vector<Stretch> stretches(rows.threads.count());
  std::vector<std::uint64_t> cutoffs(lacking.size());
  for (int round = 0; round < 4; ++round) {
    const int shift = 32 - kDigitBits * (round + 1);
    const auto count = [&](std::size_t row, std::size_t s) {
      const std::uint64_t digit = (rows.hash(row) - cutoffs[rows.stratum(row)]) >> shift;
      if (digit >= kDigits) return;
      ++stretches[s].counts[rows.stratum(row) * kDigits + digit];
      if (round == 1) stretches[s].open.push_back(static_cast<Row>(row));
    };
    std::vector<std::int64_t> counts(lacking.size() * kDigits);
    for (Stretch& stretch : stretches) stretch.counts = counts;
    if (round < 2) rows.for_each(count);
    for (std::size_t s = 0; s < stretches.size(); ++s) {
      for (std::size_t i = 0; round >= 2 && i < stretches[s].open.size(); ++i)
        count(stretches[s].open[i], s);
      std::ranges::transform(counts, stretches[s].counts, counts.begin(), std::plus{});
    }
    shards.sum(counts);
    for (std::size_t s = 0; s < lacking.size(); ++s) {
      std::uint64_t digit = 0;
      for (; digit < kDigits && counts[s * kDigits + digit] <= lacking[s]; ++digit) {
        lacking[s] -= counts[s * kDigits + digit];
      }
      cutoffs[s] += digit << shift;
    }
  }
  return cutoffs;
}

}  // namespace

std::vector<Row> sample_rows(std::span<const Row> ids, std::span<const std::uint32_t> strata,
                             std::span<const std::int64_t> wanted, Draws draws,
                             const Context& context) {
  require(strata.empty() || strata.size() == ids.size(), "strata and ids differ in length");
  require(std::ranges::all_of(wanted, [](auto n) { return n >= 0; }), "a sample size is negative");
  require(strata.empty() ? !wanted.empty() : std::ranges::max(strata) < wanted.size(),
          "a stratum has no sample size");
  const HashedRows rows{ids, strata, draws, context.threads.for_work(ids.size() / wanted.size())};
  const auto cutoffs = find_cutoffs(rows, {wanted.begin(), wanted.end()}, context.shards);

  struct alignas(128) Chosen {
    std::vector<Row> rows;
    std::size_t n = 0;
  };
  std::vector<Chosen> stretches(rows.threads.count());
  rows.for_each([&](std::size_t row, std::size_t s) {
    Chosen& own = stretches[s];
    if (own.n == own.rows.size()) own.rows.resize(2 * own.n + 64);
    own.rows[own.n] = static_cast<Row>(row);
    own.n += rows.hash(row) < cutoffs[rows.stratum(row)] ? 1 : 0;
  });
  std::vector<Row> chosen;
  for (const Chosen& own : stretches)
    chosen.insert(chosen.end(), own.rows.data(), own.rows.data() + own.n);
  return chosen;
}

}  // namespace silvic
