#include "data/binning.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "data/level_counts.hpp"
#include "data/row_sample.hpp"
#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/math.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBinnedRows = 256;

// What a column holds. Extremes are kept as integers that order as they do.
struct Contents {
  std::int64_t n_nan = 0;
  std::int64_t n_nonzero = 0;  // NaN included
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t largest = std::numeric_limits<std::int64_t>::min();

  SILVIC_LOOP static Contents of(double value) {
    constexpr std::int64_t kTop = std::numeric_limits<std::int64_t>::max();
    const std::int64_t if_nan = (magnitude_bits(kInfinity) - magnitude_bits(value)) >> 63;
    const std::int64_t key = flip_order(std::bit_cast<std::int64_t>(value)) & ~if_nan;
    return {-if_nan, magnitude_bits(value) > 0 ? 1 : 0, key | (if_nan & kTop),
            key | (if_nan & ~kTop)};
  }

  void add(double value) { merge(of(value)); }

  void merge(Contents other) {
    n_nan += other.n_nan;
    n_nonzero += other.n_nonzero;
    least = other.least < least ? other.least : least;
    largest = other.largest > largest ? other.largest : largest;
  }

  // NaN if it holds nothing else.
  std::array<double, 2> extremes() const {
    return {std::bit_cast<double>(flip_order(least)), std::bit_cast<double>(flip_order(largest))};
  }
};

SILVIC_LOOP Contents survey_values(std::span<const double> values) {
  auto [n_nan, n_nonzero, least, largest] = Contents{};
  for (const double value : values) {
    const Contents own = Contents::of(value);
    n_nan += own.n_nan;
    n_nonzero += own.n_nonzero;
    least = std::min(least, own.least);
    largest = std::max(largest, own.largest);
  }
  return {n_nan, n_nonzero, least, largest};
}

// Over all rows of all shards.
std::vector<Contents> survey_columns(const Selection& selection, const Context& context) {
  const Table& table = selection.table;
  const std::size_t n_columns = table.n_columns();
  std::vector<Contents> survey(n_columns);
  if (table.is_sparse()) {
    for (const Row row : selection.rows) {
      check_interrupt(row);
      table.for_each_stored(row, [&](auto column, double value) { survey[column].add(value); });
    }
    for (Contents& own : survey) {
      if (std::cmp_less(own.n_nonzero, selection.rows.size())) own.add(0);
    }
  } else {
    const Threads threads = context.threads.for_work(selection.rows.size() * n_columns);
    std::vector<std::vector<Contents>> found(threads.count());
    threads.run_blocks(selection.rows.size(), kBinnedRows, [&](auto begin, auto end, auto worker) {
      found[worker].resize(n_columns);
      std::array<double, kBinnedRows> values{};
      for (std::size_t column = 0; column < n_columns; ++column) {
        table.read(column, selection.rows.subspan(begin, end - begin), values.data());
        found[worker][column].merge(
            vectorized<survey_values>(std::span<const double>(values.data(), end - begin)));
      }
    });
    for (const auto& own : found) {
      for (std::size_t column = 0; column < own.size(); ++column) survey[column].merge(own[column]);
    }
  }
  if (context.shards.is_alone()) return survey;
  const auto all = context.shards.gather_items(survey);
  survey.assign(n_columns, {});
  for (std::size_t i = 0; i < all.size(); ++i) survey[i % n_columns].merge(all[i]);
  return survey;
}

// Some columns' nonzero values on the sampled rows. They share one block of memory, which goes
// back to the system before training starts.
struct ColumnSamples {
  static constexpr std::size_t kSpare = 2;  // in each column, for its extremes

  explicit ColumnSamples(const std::vector<std::size_t>& capacities)
      : memory(std::reduce(capacities.begin(), capacities.end(), kSpare * capacities.size())) {
    double* next = memory.data();
    for (const std::size_t n : capacities)
      columns.emplace_back(std::exchange(next, next + n + kSpare), 0);
  }

  void append(std::size_t j, double value) {
    columns[j] = {columns[j].data(), columns[j].size() + 1};
    columns[j].back() = value;
  }

  Buffer<double> memory;
  std::vector<std::span<double>> columns;
};

ColumnSamples read_sparse(const Table& table, std::span<const Row> rows) {
  std::vector<std::size_t> counts(table.n_columns());
  for (const Row row : rows) {
    check_interrupt(row);
    table.for_each_stored(row, [&](auto j, double) { ++counts[j]; });
  }
  ColumnSamples samples(counts);
  for (const Row row : rows) {
    check_interrupt(row);
    table.for_each_stored(row, [&](std::size_t j, double value) {
      if (value != 0) samples.append(j, value);
    });
  }
  return samples;
}

ColumnSamples read_dense(const Table& table, std::span<const Row> rows, std::size_t first,
                         std::size_t n_columns, Threads threads) {
  ColumnSamples samples(std::vector<std::size_t>(n_columns, rows.size()));
  threads.run_blocks(rows.size(), kBinnedRows, [&](auto begin, auto end, auto) {
    for (std::size_t j = 0; j < n_columns; ++j) {
      table.read(first + j, rows.subspan(begin, end - begin), samples.columns[j].data() + begin);
    }
  });
  threads.run(n_columns, [&](auto j, auto) {
    double* values = samples.columns[j].data();
    samples.columns[j] = {values, std::remove(values, values + rows.size(), 0.0)};
  });
  return samples;
}

// The values of all shards, in one exchange.
ColumnSamples gather(const ColumnSamples& own, Collective& shards) {
  std::vector<double> message;
  for (const auto values : own.columns) {
    message.push_back(static_cast<double>(values.size()));
    message.insert(message.end(), values.begin(), values.end());
  }
  const auto all = shards.gather_items(message);
  const auto for_each_value = [&](const auto& use) {
    for (std::size_t at = 0, list = 0; at < all.size(); ++list) {
      require(all[at] >= 0 && all[at] < static_cast<double>(all.size() - at),
              "shards disagree on the columns");
      const std::size_t end = at + 1 + static_cast<std::size_t>(all[at]);
      for (++at; at < end; ++at) use(list % own.columns.size(), all[at]);
    }
  };
  std::vector<std::size_t> counts(own.columns.size());
  for_each_value([&](std::size_t j, double) { ++counts[j]; });
  ColumnSamples samples(counts);
  for_each_value([&](std::size_t j, double value) { samples.append(j, value); });
  return samples;
}

}  // namespace

std::vector<std::int64_t> count_nan(const Selection& selection, const Context& context) {
  std::vector<std::int64_t> counts;
  for (const Contents& own : survey_columns(selection, context)) counts.push_back(own.n_nan);
  return counts;
}

std::vector<BinMapper> fit_bin_mappers(const Selection& selection,
                                       const std::vector<bool>& is_categorical,
                                       const BinParams& params, std::uint64_t seed,
                                       const Context& context) {
  const Table& table = selection.table;
  require(is_categorical.size() == table.n_columns(), "is_categorical needs one flag a column");
  params.check();

  const std::int64_t n_rows = context.shards.total(std::ssize(selection.rows));
  const std::int64_t n_sampled = std::min(n_rows, params.subsample_for_bin);
  std::vector<Row> drawn;
  if (n_sampled < n_rows) {
    drawn =
        sample_rows(selection.ids, {}, {&n_sampled, 1}, Draws(seed, Purpose::bin_sample), context);
    for (Row& row : drawn) row = selection.rows[row];
  }
  const std::span<const Row> rows = n_sampled < n_rows ? drawn : selection.rows;
  const std::vector<Contents> survey = survey_columns(selection, context);
  const auto level_counts = count_levels(table, selection.rows, is_categorical, context);

  // Dense columns are sampled in batches, which bounds the memory that the sample takes. All shards
  // must use the same batches, whatever their threads and tables. On a cluster, batches are small,
  // since exchanging one copies it.
  const std::size_t n_columns = table.n_columns();
  const std::size_t dense_batch =
      context.shards.is_alone() ? std::max<std::size_t>(16, 2 * context.threads.count()) : 4;
  const std::size_t batch =
      context.shards.total(table.is_sparse() ? 1 : 0) > 0 ? n_columns : dense_batch;
  std::vector<BinMapper> mappers(n_columns);
  for (std::size_t first = 0; first < n_columns; first += batch) {
    const std::size_t n = std::min(batch, n_columns - first);
    const Threads threads = context.threads.for_work(4 * rows.size() * n);
    ColumnSamples samples =
        table.is_sparse() ? read_sparse(table, rows) : read_dense(table, rows, first, n, threads);
    if (!context.shards.is_alone()) samples = gather(samples, context.shards);
    threads.run(n, [&](auto j, auto) {
      const std::size_t column = first + j;
      // All zeros go to one side of a split, so the other side holds only nonzero values. A column
      // with fewer of those than a leaf needs can never be split.
      if (survey[column].n_nonzero < params.min_child_samples) return;
      if (std::ranges::count(params.unused_columns, column) > 0) return;
      if (is_categorical[column]) {
        mappers[column] = BinMapper::categorical(level_counts[column], n_rows, params);
        return;
      }
      // The sample could miss a rare flag altogether, so "auto" adds each column's extremes to it.
      std::int64_t n_values = n_sampled;
      for (const double extreme : survey[column].extremes()) {
        if (params.max_bin || n_sampled == n_rows) break;
        if (extreme != 0) samples.append(j, extreme);
        ++n_values;
      }
      const bool is_even = std::ranges::count(params.even_columns, column) > 0;
      mappers[column] = BinMapper::numerical(
          {samples.columns[j], n_values, n_rows, survey[column].n_nan, is_even}, params);
    });
  }
  return mappers;
}

}  // namespace silvic
