#include "data/table.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "numeric/isa.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

template <class T>
void read_run(Strided source, std::size_t first, std::span<double> out) {
  const std::size_t n = out.size();
  if (source.stride == sizeof(T)) {
    source.stride = sizeof(T);  // as a constant, which lets the loop vectorize
    for (std::size_t i = 0; i < n; ++i) out[i] = static_cast<double>(source.load<T>(first + i));
    return;
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < n; ++i) out[i] = static_cast<double>(source.load<T>(first + i));
}

}  // namespace

double ColumnPair::of(double a, double b) const {
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return a / (b + 0.0);  // a sparse table has no -0
  }
}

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
  table.blocks_.emplace_back().parts.push_back({0, table.n_rows_, std::move(columns), {}, {}, {}});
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
  table.blocks_.push_back({0, true, {{0, table.n_rows_, {}, values, columns, starts}}});
  return table;
}

Table Table::stack(std::span<const Table> tables, std::size_t n_columns) {
  std::vector<Block> blocks(tables.empty() ? 0 : tables.front().blocks_.size());
  std::size_t n_rows = 0;
  for (const Table& table : tables) {
    require(table.n_columns_ == n_columns && table.blocks_.size() == blocks.size(),
            "the partitions of X differ in their columns");
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      const Block& own = table.blocks_[b];
      if (blocks[b].parts.empty()) blocks[b] = {own.first_column, own.is_sparse, {}};
      require(own.first_column == blocks[b].first_column && own.is_sparse == blocks[b].is_sparse,
              "some partitions of X are sparse and others are dense");
      for (const Part& part : own.parts) blocks[b].parts.emplace_back(part).first_row += n_rows;
    }
    n_rows += table.n_rows_;
  }
  Table stacked(n_rows, n_columns);
  stacked.blocks_ = std::move(blocks);
  return stacked;
}

Table Table::beside(std::span<const Table> tables) {
  require(!tables.empty(), "X has no columns");
  std::vector<Block> blocks;
  std::size_t n_columns = 0;
  for (const Table& table : tables) {
    require(table.n_rows_ == tables.front().n_rows_ && table.pairs_.empty(),
            "tables with other rows, or with pairs, cannot be joined");
    for (const Block& block : table.blocks_) blocks.emplace_back(block).first_column += n_columns;
    n_columns += table.n_columns_;
  }
  Table joined(tables.front().n_rows_, n_columns);
  joined.blocks_ = std::move(blocks);
  return joined;
}

Table Table::with_pairs(std::vector<ColumnPair> pairs) const {
  require(pairs_.empty(), "the table has pairs already");
  for (const auto [first, operation, second] : pairs) {
    require(std::max(first, second) < n_columns_ &&
                std::string_view("+-*/").find(operation) != std::string_view::npos,
            "a pair's columns or operation don't exist");
  }
  Table wider = *this;
  wider.pairs_ = std::move(pairs);
  return wider;
}

std::vector<double> Table::column(std::size_t index, std::span<const Row> rows) const {
  require(index < n_columns(), "the table has no such column");
  check(rows);
  std::vector<double> values(rows.size());
  read(index, rows, values.data());
  return values;
}

void Table::read(std::size_t column, std::span<const Row> rows, double* out) const {
  if (column < n_columns_) return read_given(column, rows, out);
  const ColumnPair pair = pairs_[column - n_columns_];
  read_given(pair.first, rows, out);
  std::array<double, 128> second;  // NOLINT(*-member-init): written before it is read
  for (std::size_t begin = 0; begin < rows.size(); begin += second.size()) {
    const std::size_t n = std::min(second.size(), rows.size() - begin);
    read_given(pair.second, rows.subspan(begin, n), second.data());
    for (std::size_t i = 0; i < n; ++i) out[begin + i] = pair.of(out[begin + i], second[i]);
  }
}

const Table::Block& Table::block_of(std::size_t column) const {
  return *(std::ranges::upper_bound(blocks_, column, {}, &Block::first_column) - 1);
}

double Table::find(Row row, std::size_t column) const {
  const Block& block = block_of(column);
  const Part& part = block.part_of(row);
  column -= block.first_column;
  if (!block.is_sparse) return part.columns[column].real(row - part.first_row);
  std::size_t begin = part.starts.index(row - part.first_row);
  std::size_t end = part.starts.index(row - part.first_row + 1);
  while (begin < end) {
    const std::size_t middle = (begin + end) / 2;
    const std::size_t found = part.indices.index(middle);
    if (found == column) return part.values.real(middle);
    if (found < column) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return 0;
}

void Table::read_given(std::size_t column, std::span<const Row> rows, double* out) const {
  if (rows.empty()) return;  // a table without rows may have no block
  const Block& block = block_of(column);
  if (block.is_sparse) {
    for (const Row row : rows) *out++ = find(row, column);
    return;
  }
  while (!rows.empty()) {
    const Part& part = block.part_of(rows.front());
    const std::size_t first = part.first_row;
    const auto is_outside = [&](Row row) { return row - first >= part.n_rows; };
    const std::size_t n = block.parts.size() == 1
                              ? rows.size()
                              : std::ranges::find_if(rows, is_outside) - rows.begin();
    const Strided source = part.columns[column - block.first_column];
    const bool is_run = n >= 16 && vectorized<are_consecutive>(rows.first(n));
    source.with_type([&]<class T>(T) {
      if (is_run) return read_run<T>(source, rows[0] - first, {out, n});
#pragma GCC unroll 4
      for (std::size_t i = 0; i < n; ++i)
        out[i] = static_cast<double>(source.load<T>(rows[i] - first));
    });
    rows = rows.subspan(n);
    out += n;
  }
}

std::size_t Table::n_stored() const {
  std::size_t total = n_rows_ * pairs_.size();
  for (const Block& block : blocks_) {
    for (const Part& part : block.parts) {
      total += block.is_sparse ? part.starts.index(part.n_rows) - part.starts.index(0)
                               : part.n_rows * part.columns.size();
    }
  }
  return total;
}

void Table::check(std::span<const Row> rows) const {
  require(rows.size() <= kMaxRows, "more than 2,147,483,647 rows are selected");
  Row bits = 0;  // all rows are inside if its top bit stays clear
  for (const Row row : rows) bits |= row | (static_cast<Row>(n_rows_) - 1 - row);
  require(bits <= kMaxRows, "a selected row is outside X");
}

}  // namespace silvic
