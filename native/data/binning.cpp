#include "data/binning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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

// What each column holds in all rows of all shards.
struct Survey {
  std::vector<std::int64_t> n_nan;
  std::vector<std::int64_t> n_nonzero;  // NaN included
};

SILVIC_LOOP std::array<std::int64_t, 2> count_nan_and_nonzero(std::span<const double> values) {
  std::int64_t n_nan = 0;
  std::int64_t n_nonzero = 0;
  for (const double value : values) {
    n_nan += magnitude_bits(value) > magnitude_bits(kInfinity) ? 1 : 0;
    n_nonzero += magnitude_bits(value) > 0 ? 1 : 0;
  }
  return {n_nan, n_nonzero};
}

Survey survey_columns(const Selection& selection, const Context& context) {
  const Table& table = selection.table;
  const std::size_t n_columns = table.n_columns();
  Survey survey{std::vector<std::int64_t>(n_columns), std::vector<std::int64_t>(n_columns)};
  if (table.is_sparse()) {
    for (const Row row : selection.rows) {
      check_interrupt(row);
      table.for_each_stored(row, [&](std::size_t column, double value) {
        if (std::isnan(value)) ++survey.n_nan[column];
        if (value != 0) ++survey.n_nonzero[column];
      });
    }
  } else {
    const Threads threads = context.threads.for_work(selection.rows.size() * n_columns);
    std::vector<std::vector<std::array<std::int64_t, 2>>> counts(threads.count());
    threads.run_blocks(selection.rows.size(), kBinnedRows, [&](auto begin, auto end, auto worker) {
      counts[worker].resize(n_columns);
      std::array<double, kBinnedRows> values{};
      for (std::size_t column = 0; column < n_columns; ++column) {
        table.read(column, selection.rows.subspan(begin, end - begin), values.data());
        const auto [n_nan, n_nonzero] =
            vectorized<count_nan_and_nonzero>(std::span<const double>(values.data(), end - begin));
        counts[worker][column][0] += n_nan;
        counts[worker][column][1] += n_nonzero;
      }
    });
    for (const auto& own : counts) {
      for (std::size_t column = 0; column < own.size(); ++column) {
        survey.n_nan[column] += own[column][0];
        survey.n_nonzero[column] += own[column][1];
      }
    }
  }
  context.shards.sum_each(std::array{std::span(survey.n_nan), std::span(survey.n_nonzero)});
  return survey;
}

// Some columns' nonzero values on the sampled rows. They share one block of memory, which goes
// back to the system before training starts.
struct ColumnSamples {
  explicit ColumnSamples(const std::vector<std::size_t>& capacities)
      : memory(std::reduce(capacities.begin(), capacities.end())) {
    double* next = memory.data();
    for (const std::size_t n : capacities) columns.emplace_back(std::exchange(next, next + n), 0);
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

std::vector<BinMapper> fit_bin_mappers(const Selection& selection,
                                       const std::vector<bool>& is_categorical,
                                       const BinParams& params, std::uint64_t seed,
                                       const Context& context) {
  const Table& table = selection.table;
  require(is_categorical.size() == table.n_columns(), "is_categorical needs one flag a column");
  params.check();

  auto rows = sample_rows(selection.ids, {}, {&params.subsample_for_bin, 1},
                          Draws(seed, Purpose::bin_sample), context.shards);
  for (Row& row : rows) row = selection.rows[row];
  const std::int64_t n_sampled = context.shards.total(std::ssize(rows));
  const Survey survey = survey_columns(selection, context);
  const auto level_counts = count_levels(table, selection.rows, is_categorical, context);
  const std::int64_t n_rows = context.shards.total(std::ssize(selection.rows));

  // Dense columns are sampled in batches, which bounds the memory that the sample takes. All shards
  // must use the same batches, whatever their threads and tables. On a cluster, batches are small,
  // since exchanging one copies it.
  const std::size_t n_columns = table.n_columns();
  const std::size_t dense_batch =
      context.shards.is_alone() ? std::max<std::size_t>(16, context.threads.count()) : 4;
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
      if (survey.n_nonzero[column] < params.min_child_samples) return;
      mappers[column] =
          is_categorical[column]
              ? BinMapper::categorical(level_counts[column], n_rows, params)
              : BinMapper::numerical({samples.columns[j], n_sampled, survey.n_nan[column] > 0},
                                     params);
    });
  }
  return mappers;
}

}  // namespace silvic
