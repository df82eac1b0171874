// A read-only view of the caller's feature matrix, in whatever layout it has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "numeric/anywhere.hpp"

namespace silvic {

using Row = std::uint32_t;
inline constexpr std::size_t kMaxRows = 0x7FFFFFFF;
inline constexpr std::size_t kMaxColumns = 0x7FFFFFFF;

// For at least one row.
SILVIC_LOOP bool are_consecutive(std::span<const Row> rows) {
  const auto n = static_cast<Row>(rows.size());
  if (rows.back() - rows.front() != n - 1) return false;
  Row differences = 0;
  for (Row i = 0; i < n; ++i) differences |= rows[i] - rows.front() - i;
  return differences == 0;
}

enum class Element : std::uint8_t { float32, float64, int8, uint8, int16, uint16, int32, int64 };

// Numbers at a fixed distance in memory, not necessarily aligned.
struct Strided {
  const std::byte* data = nullptr;
  std::ptrdiff_t stride = 0;
  std::size_t size = 0;
  Element element = Element::float64;

  template <class T>
  T load(std::size_t i) const {
    T value;
    std::memcpy(&value, data + static_cast<std::ptrdiff_t>(i) * stride, sizeof(T));
    return value;
  }

  // Calls `use` with a value of the element type.
  template <class Use>
  auto with_type(const Use& use) const {
    switch (element) {
      case Element::float32: return use(float{});
      case Element::float64: return use(double{});
      case Element::int8: return use(std::int8_t{});
      case Element::uint8: return use(std::uint8_t{});
      case Element::int16: return use(std::int16_t{});
      case Element::uint16: return use(std::uint16_t{});
      case Element::int32: return use(std::int32_t{});
      default: return use(std::int64_t{});
    }
  }

  double real(std::size_t i) const {
    return with_type([&]<class T>(T) { return static_cast<double>(load<T>(i)); });
  }

  std::size_t index(std::size_t i) const {
    return element == Element::int32 ? load<std::int32_t>(i) : load<std::int64_t>(i);
  }
};

// A column that is worked out from two others.
struct ColumnPair {
  std::size_t first = 0;
  char operation = '+';  // or '-', '*' or '/'
  std::size_t second = 0;

  double of(double a, double b) const;
};

// Categorical columns hold level codes; anything negative or NaN is missing there.
//
// A table is a row of blocks, each of which is dense or sparse, and then its pairs. It counts as
// sparse if any block is.
class Table {
 public:
  static Table from_columns(std::vector<Strided> columns);
  // Compressed sparse rows, with ascending column indices in each row.
  static Table from_sparse_rows(Strided values, Strided columns, Strided starts,
                                std::size_t n_columns);
  // The tables' rows, one table after another. They have the same blocks, and may be none.
  static Table stack(std::span<const Table> tables, std::size_t n_columns);
  // The tables' columns, one table after another. They have the same rows, and no pairs.
  static Table beside(std::span<const Table> tables);
  // This table, which has no pairs yet, with a further column for each.
  Table with_pairs(std::vector<ColumnPair> pairs) const;

  std::size_t n_rows() const { return n_rows_; }
  std::size_t n_columns() const { return n_columns_ + pairs_.size(); }
  bool is_sparse() const { return std::ranges::any_of(blocks_, &Block::is_sparse); }
  // Whether it is in a sparse block, so that `for_each_stored` is far quicker than `read`.
  bool is_sparse(std::size_t column) const {
    return column < n_columns_ && !blocks_.empty() && block_of(column).is_sparse;
  }

  std::vector<double> column(std::size_t index, std::span<const Row> rows) const;

  // It searches each row for a column of a sparse block.
  void read(std::size_t column, std::span<const Row> rows, double* out) const;

  std::size_t n_stored() const;
  // `use(column, value)` for each stored value of the row, in order. Dense blocks store their
  // zeros.
  template <class Use>
  void for_each_stored(Row row, const Use& use) const {
    for (const Block& block : blocks_) block.for_each_stored(row, use);
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      use(n_columns_ + k, pairs_[k].of(find(row, pairs_[k].first), find(row, pairs_[k].second)));
    }
  }
  // The same, for the sparse blocks alone.
  template <class Use>
  void for_each_sparse(Row row, const Use& use) const {
    for (const Block& block : blocks_) {
      if (block.is_sparse) block.for_each_stored(row, use);
    }
  }

  // Throws unless every row exists.
  void check(std::span<const Row> rows) const;

 private:
  // Consecutive rows, as columns or else as compressed rows.
  struct Part {
    std::size_t first_row = 0;
    std::size_t n_rows = 0;
    std::vector<Strided> columns;
    Strided values;
    Strided indices;
    Strided starts;
  };

  // Consecutive columns.
  struct Block {
    std::size_t first_column = 0;
    bool is_sparse = false;
    std::vector<Part> parts;

    const Part& part_of(Row row) const {
      return *(std::ranges::upper_bound(parts.begin() + 1, parts.end(), std::size_t{row}, {},
                                        &Part::first_row) -
               1);
    }

    template <class Use>
    void for_each_stored(Row row, const Use& use) const {
      const Part& part = part_of(row);
      const std::size_t own = row - part.first_row;
      for (std::size_t j = 0; j < part.columns.size(); ++j)
        use(first_column + j, part.columns[j].real(own));
      if (!is_sparse) return;
      const std::size_t end = part.starts.index(own + 1);
      for (std::size_t i = part.starts.index(own); i < end; ++i)
        use(first_column + part.indices.index(i), part.values.real(i));
    }
  };

  Table(std::size_t n_rows, std::size_t n_columns);

  const Block& block_of(std::size_t column) const;
  double find(Row row, std::size_t column) const;
  void read_given(std::size_t column, std::span<const Row> rows, double* out) const;

  std::size_t n_rows_;
  std::size_t n_columns_;  // without the pairs
  std::vector<Block> blocks_;
  std::vector<ColumnPair> pairs_;
};

}  // namespace silvic
