#include "data/level_counts.hpp"

#include <algorithm>
#include <array>

#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kCountedRows = 256;
using Counts = std::vector<std::int64_t>;

void count_value(double value, Counts& counts) {
  if (!(value >= 0)) return;
  require(value < 0x1p26, "a categorical feature has a code of 67,108,864 or more");
  const auto code = static_cast<std::size_t>(static_cast<std::int32_t>(value));
  if (code >= counts.size()) counts.resize(code + 1);
  ++counts[code];
}

void count_dense(const Table& table, std::size_t column, std::span<const Row> rows,
                 Counts& counts) {
  std::array<double, kCountedRows> values{};
  for (std::size_t first = 0; first < rows.size(); first += kCountedRows) {
    check_interrupt();
    const auto block = rows.subspan(first, std::min(kCountedRows, rows.size() - first));
    table.read(column, block, values.data());
    for (std::size_t i = 0; i < block.size(); ++i) count_value(values[i], counts);
  }
}

}  // namespace

std::vector<Counts> count_levels(const Table& table, std::span<const Row> rows,
                                 const std::vector<bool>& is_categorical, const Context& context) {
  std::vector<Counts> counts(table.n_columns());
  std::vector<std::size_t> columns;
  for (std::size_t j = 0; j < table.n_columns(); ++j) {
    if (!is_categorical[j]) continue;
    columns.push_back(j);
    // A sparse table doesn't store zeros. So all rows are first counted under code 0, and each
    // stored value moves one of them to its own code.
    counts[j] = {table.is_sparse() ? std::ssize(rows) : 0};
  }
  if (columns.empty()) return counts;

  if (table.is_sparse()) {
    for (const Row row : rows) {
      check_interrupt(row);
      table.for_each_stored(row, [&](std::size_t j, double value) {
        if (!is_categorical[j]) return;
        --counts[j][0];
        count_value(value, counts[j]);
      });
    }
  } else {
    context.threads.for_work(rows.size() * columns.size()).run(columns.size(), [&](auto i, auto) {
      count_dense(table, columns[i], rows, counts[columns[i]]);
    });
  }

  Counts lengths;
  lengths.reserve(columns.size());
  for (const std::size_t j : columns) lengths.push_back(std::ssize(counts[j]));
  context.shards.max(lengths);
  std::vector<std::span<std::int64_t>> lists;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    counts[columns[i]].resize(lengths[i]);
    lists.emplace_back(counts[columns[i]]);
  }
  context.shards.sum_each(lists);
  return counts;
}

}  // namespace silvic
