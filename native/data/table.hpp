// A read-only view of the caller's feature matrix, in whatever layout it has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace silvic {

using Row = std::uint32_t;
inline constexpr std::size_t kMaxRows = 0x7FFFFFFF;
inline constexpr std::size_t kMaxColumns = 0x7FFFFFFF;

enum class Element : std::uint8_t { float32, float64, int32, int64 };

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

// Categorical columns hold level codes; anything negative or NaN is missing there.
class Table {
 public:
  static Table from_columns(std::vector<Strided> columns);
  // Compressed sparse rows, with ascending column indices in each row.
  static Table from_sparse_rows(Strided values, Strided columns, Strided starts,
                                std::size_t n_columns);

  std::size_t n_rows() const { return n_rows_; }
  std::size_t n_columns() const { return n_columns_; }
  bool is_sparse() const { return columns_.empty(); }

  // Dense tables only.
  void read(std::size_t column, std::span<const Row> rows, double* out) const;

  // Sparse tables only.
  std::size_t n_stored() const { return starts_.index(n_rows_) - starts_.index(0); }
  // `use(column, value)` for each stored value of the row.
  template <class Use>
  void for_each_stored(Row row, const Use& use) const {
    const std::size_t end = starts_.index(row + 1);
    for (std::size_t i = starts_.index(row); i < end; ++i) use(indices_.index(i), values_.real(i));
  }

  // Throws unless every row exists.
  void check(std::span<const Row> rows) const;

 private:
  Table(std::size_t n_rows, std::size_t n_columns);

  std::size_t n_rows_;
  std::size_t n_columns_;
  std::vector<Strided> columns_;
  Strided values_;
  Strided indices_;
  Strided starts_;
};

}  // namespace silvic
