#include "data/binning.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <utility>

#include "data/row_sample.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBlockRows = 256;

// One flag a column: whether any shard has NaN there.
std::vector<std::int64_t> find_nan(const Selection& selection, const Context& context) {
  const Table& table = selection.table;
  std::vector<std::atomic<bool>> found(table.n_columns());
  const auto scan = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    const auto rows = selection.rows.subspan(begin, end - begin);
    if (table.is_sparse()) {
      for (const Row row : rows) {
        table.for_each_stored(row, [&](std::size_t column, double value) {
          if (std::isnan(value) && !found[column]) found[column] = true;
        });
      }
      return;
    }
    std::array<double, kBlockRows> values{};
    for (std::size_t column = 0; column < table.n_columns(); ++column) {
      if (found[column]) continue;
      table.read(column, rows, values.data());
      int n_nan = 0;
      for (std::size_t i = 0; i < rows.size(); ++i) n_nan += std::isnan(values[i]) ? 1 : 0;
      if (n_nan > 0) found[column] = true;
    }
  };
  context.threads.for_work(selection.rows.size() * table.n_columns())
      .run_blocks(selection.rows.size(), kBlockRows, scan);
  std::vector<std::int64_t> flags(found.begin(), found.end());
  context.shards.max(flags);
  return flags;
}

// The nonzero values of the columns from `first` on, one for each entry of `out`.
void read_nonzero(const Table& table, std::span<const Row> rows, std::size_t first,
                  std::span<std::vector<double>> out, Threads threads) {
  if (table.is_sparse()) {
    for (const Row row : rows) {
      table.for_each_stored(row, [&](std::size_t column, double value) {
        if (value != 0) out[column].push_back(value);
      });
    }
    return;
  }
  threads.run(out.size(), [&](auto j, auto) { out[j].resize(rows.size()); });
  threads.run_blocks(rows.size(), kBlockRows, [&](auto begin, auto end, auto) {
    for (std::size_t j = 0; j < out.size(); ++j) {
      table.read(first + j, rows.subspan(begin, end - begin), &out[j][begin]);
    }
  });
  threads.run(out.size(), [&](auto j, auto) { std::erase(out[j], 0.0); });
}

// Replaces each column's values by those of all shards, in one exchange.
void gather_columns(std::span<std::vector<double>> columns, Collective& shards) {
  std::vector<double> message;
  for (auto& values : columns) {
    message.push_back(static_cast<double>(values.size()));
    message.insert(message.end(), values.begin(), values.end());
    values.clear();
  }
  const auto all = shards.gather_items(message);
  for (auto at = all.begin(); at != all.end();) {
    for (auto& values : columns) {
      require(at != all.end() && *at >= 0 && *at < static_cast<double>(all.end() - at),
              "shards disagree on the columns");
      const auto end = at + 1 + static_cast<std::ptrdiff_t>(*at);
      values.insert(values.end(), at + 1, end);
      at = end;
    }
  }
}

}  // namespace

std::vector<BinMapper> fit_bin_mappers(const Selection& selection,
                                       const std::vector<bool>& is_categorical,
                                       const BinParams& params, std::uint64_t seed,
                                       const Context& context) {
  const Table& table = selection.table;
  require(is_categorical.size() == table.n_columns(), "is_categorical needs one flag a column");
  require(params.max_bin >= 2 && params.max_bin <= 255, "max_bin must be from 2 to 255");
  require(params.min_data_in_bin >= 1, "min_data_in_bin must be positive");
  require(params.subsample_for_bin >= 1, "subsample_for_bin must be positive");

  auto rows = sample_rows(selection.ids, {}, {&params.subsample_for_bin, 1},
                          Draws(seed, Purpose::bin_sample), context.shards);
  for (Row& row : rows) row = selection.rows[row];
  const std::int64_t n_sampled = context.shards.total(std::ssize(rows));
  const auto has_nan = find_nan(selection, context);

  // Dense columns go in batches, which bounds the memory that the sample takes.
  const std::size_t n_columns = table.n_columns();
  const std::size_t batch =
      table.is_sparse() ? n_columns : std::max<std::size_t>(16, context.threads.count());
  std::vector<BinMapper> mappers(n_columns);
  for (std::size_t first = 0; first < n_columns; first += batch) {
    std::vector<std::vector<double>> columns(std::min(batch, n_columns - first));
    const Threads threads = context.threads.for_work(4 * rows.size() * columns.size());
    read_nonzero(table, rows, first, columns, threads);
    if (!context.shards.is_alone()) gather_columns(columns, context.shards);
    threads.run(columns.size(), [&](auto j, auto) {
      const std::size_t column = first + j;
      const auto fit = is_categorical[column] ? BinMapper::categorical : BinMapper::numerical;
      mappers[column] = fit({std::move(columns[j]), n_sampled, has_nan[column] != 0}, params);
    });
  }
  return mappers;
}

}  // namespace silvic
