#include "data/table.hpp"

#include <algorithm>
#include <utility>

#include "numeric/require.hpp"

namespace silvic {

Table::Table(std::size_t n_rows, std::size_t n_columns) : n_rows_(n_rows), n_columns_(n_columns) {
  require(n_rows <= kMaxRows, "X has more than 2,147,483,647 rows");
  require(n_columns <= kMaxColumns, "X has more than 2,147,483,647 columns");
}

Table Table::from_columns(std::vector<Strided> columns) {
  require(!columns.empty(), "X has no columns");
  Table table(columns.front().size, columns.size());
  for (const Strided& column : columns) {
    require(column.size == table.n_rows_, "the columns of X differ in length");
  }
  table.columns_ = std::move(columns);
  return table;
}

Table Table::from_sparse_rows(Strided values, Strided columns, Strided starts,
                              std::size_t n_columns) {
  for (const Element element : {columns.element, starts.element}) {
    require(element == Element::int32 || element == Element::int64,
            "the indices of sparse X are not integers");
  }
  require(starts.size > 0, "sparse X has no row pointers");
  Table table(starts.size - 1, n_columns);
  const std::size_t n_stored = std::min(values.size, columns.size);
  for (std::size_t row = 0; row < table.n_rows_; ++row) {
    const std::size_t begin = starts.index(row);
    const std::size_t end = starts.index(row + 1);
    require(begin <= end && end <= n_stored, "sparse X has damaged row pointers");
    std::size_t least = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t column = columns.index(i);
      require(column >= least && column < n_columns,
              "sparse X has column indices out of range or out of order");
      least = column + 1;
    }
  }
  table.values_ = values;
  table.indices_ = columns;
  table.starts_ = starts;
  return table;
}

void Table::read(std::size_t column, std::span<const Row> rows, double* out) const {
  const Strided source = columns_[column];
  source.with_type([&]<class T>(T) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = static_cast<double>(source.load<T>(rows[i]));
    }
  });
}

void Table::check(std::span<const Row> rows) const {
  require(rows.size() <= kMaxRows, "more than 2,147,483,647 rows are selected");
  require(std::all_of(rows.begin(), rows.end(), [&](Row row) { return row < n_rows_; }),
          "a selected row is outside X");
}

}  // namespace silvic
