#include "model/byte_columns.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"

namespace silvic {
namespace {

constexpr std::uint8_t kTopBit = 0x80;

// Conditions of one kind can share the search for a value's rank.
auto kind_of(const Condition& condition) {
  const bool numerical = condition.levels.empty();
  const Missing missing = numerical ? condition.missing : Missing::none;
  return std::tuple(condition.feature, numerical, missing);
}

SILVIC_LOOP void flip_top_bits(std::span<std::uint8_t> bytes) {
  for (std::uint8_t& byte : bytes) byte ^= kTopBit;
}

SILVIC_LOOP void look_up_levels(std::span<const double> values, std::span<const std::uint8_t> bits,
                                std::uint8_t* __restrict out) {
  std::array<std::int32_t, ByteColumns::kRows> codes;  // NOLINT(*-member-init): written next
  const auto other = static_cast<double>(bits.size() - 1);
  const std::size_t n = values.size();
  for (std::size_t i = 0; i < n; ++i) {
    const double code = values[i] > -1 ? values[i] : other;
    codes[i] = static_cast<std::int32_t>(code < other ? code : other);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) out[i] = bits[codes[i]];
}

}  // namespace

ByteColumns::ByteColumns(std::span<const Condition* const> conditions, std::span<ByteTest> tests) {
  std::vector<std::size_t> order(conditions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(kind_of(*conditions[i]), conditions[i]->threshold);
  });
  std::vector<const Condition*> sorted(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) sorted[i] = conditions[order[i]];

  std::vector<ByteTest> found(sorted.size());
  for (std::size_t done = 0; done < sorted.size();) {
    const Condition& first = *sorted[done];
    const auto add =
        first.levels.empty() ? &ByteColumns::add_numerical : &ByteColumns::add_categorical;
    done += (this->*add)(std::span(sorted).subspan(done), std::span(found).subspan(done));
    features_.resize(size(), first.feature);
  }
  const double zero = 0;
  for (Column& column : columns_) column.encode({&zero, 1}, &column.of_zero);
  for (std::size_t i = 0; i < order.size(); ++i) tests[order[i]] = found[i];
}

std::size_t ByteColumns::add_numerical(std::span<const Condition* const> sorted,
                                       std::span<ByteTest> tests) {
  const Condition& first = *sorted.front();
  const auto is_twin = [&](const Condition& own) {
    return first.missing != Missing::none && own.missing_left != first.missing_left;
  };
  std::vector<double> thresholds{first.threshold};
  bool has_twin = false;
  std::size_t n = 0;
  for (; n < sorted.size() && kind_of(*sorted[n]) == kind_of(first); ++n) {
    if (sorted[n]->threshold > thresholds.back()) {
      if (thresholds.size() == RankSearch::kMaxBounds) break;
      thresholds.push_back(sorted[n]->threshold);
    }
    has_twin = has_twin || is_twin(*sorted[n]);
    tests[n] = {static_cast<std::uint32_t>(size() + (is_twin(*sorted[n]) ? 1 : 0)), kAllBits,
                static_cast<std::int8_t>((thresholds.size() - 1) ^ kTopBit)};
  }
  Column column;
  column.ranks = RankSearch(thresholds, RankSearch::kManyBuckets);
  column.zero_is_missing = first.missing == Missing::zero;
  column.missing_rank = first.missing_left ? 0 : RankSearch::kMaxBounds;
  const double zero = 0;
  if (first.missing == Missing::none) column.ranks.rank({&zero, 1}, 0, &column.missing_rank);
  columns_.push_back(column);
  if (has_twin) {
    column.is_twin = true;
    column.missing_rank = first.missing_left ? RankSearch::kMaxBounds : 0;
    columns_.push_back(std::move(column));
  }
  return n;
}

std::size_t ByteColumns::add_categorical(std::span<const Condition* const> sorted,
                                         std::span<ByteTest> tests) {
  std::vector<std::uint8_t> bits;
  std::size_t n = 0;
  for (; n < 8 && n < sorted.size() && kind_of(*sorted[n]) == kind_of(*sorted.front()); ++n) {
    const LevelSet& levels = sorted[n]->levels;
    tests[n] = {static_cast<std::uint32_t>(size()), static_cast<std::uint8_t>(1U << n),
                static_cast<std::int8_t>(1U << n & kTopBit)};
    bits.resize(std::max(bits.size(), 32 * levels.words.size() + 1), kAllBits);
    for (const std::uint32_t code : levels.codes()) bits[code] ^= tests[n].mask;
  }
  columns_.emplace_back().bits_of_level = std::move(bits);
  return n;
}

bool ByteColumns::Column::encode(std::span<const double> values, std::uint8_t* out) const {
  if (!bits_of_level.empty()) {
    vectorized<look_up_levels>(values, std::span(bits_of_level), out);
    return true;
  }
  const bool has_nan = ranks.rank(values, missing_rank, out);
  for (std::size_t i = 0; zero_is_missing && i < values.size(); ++i) {
    out[i] = std::abs(values[i]) > kNearZero ? out[i] : missing_rank;
  }
  return has_nan || zero_is_missing;
}

void ByteColumns::encode(const Table& table, std::span<const Row> rows, std::uint8_t* out) const {
  encode_dense(table, rows, out);
  if (table.is_sparse()) encode_sparse(table, rows, out);
  vectorized<flip_top_bits>(std::span(out, size() * kRows));
}

void ByteColumns::encode_dense(const Table& table, std::span<const Row> rows,
                               std::uint8_t* out) const {
  std::array<double, kRows> values;  // NOLINT(*-member-init): the first column reads into it
  bool has_missing = true;
  for (std::size_t j = 0; j < size(); ++j) {
    if (table.is_sparse(features_[j])) {
      std::fill_n(out + j * kRows, kRows, columns_[j].of_zero);
      continue;
    }
    if (j == 0 || features_[j] != features_[j - 1]) table.read(features_[j], rows, values.data());
    if (columns_[j].is_twin && !has_missing) {
      std::copy_n(out + (j - 1) * kRows, kRows, out + j * kRows);
    } else {
      has_missing = columns_[j].encode({values.data(), rows.size()}, out + j * kRows);
    }
  }
}

void ByteColumns::encode_sparse(const Table& table, std::span<const Row> rows,
                                std::uint8_t* out) const {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    auto found = features_.begin();
    table.for_each_sparse(rows[i], [&](std::size_t feature, double value) {
      found = std::lower_bound(found, features_.end(), feature);
      for (; found != features_.end() && *found == feature; ++found) {
        const std::size_t j = found - features_.begin();
        columns_[j].encode({&value, 1}, out + j * kRows + i);
      }
    });
  }
}

}  // namespace silvic
