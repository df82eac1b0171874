// The inner loops of histogram building: add rows into packed cells, then unpack the cells.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "backend/cells.hpp"
#include "data/dataset.hpp"
#include "numeric/isa.hpp"

namespace silvic::cpu {

// Cells from one dense column to the next. Not a power of two, so that the same bin of
// neighbouring columns doesn't compete for one cache set.
inline constexpr std::size_t kColumnCells = 264;
// The columns that one pass over a block of rows updates; their cells take half the L1 cache.
inline constexpr std::size_t kMaxPassColumns = 8;

SILVIC_LOOP bool are_consecutive(std::span<const Row> rows) {
  const auto n = static_cast<Row>(rows.size());
  if (rows.back() - rows.front() != n - 1) return false;
  Row differences = 0;
  for (Row i = 0; i < n; ++i) differences |= rows[i] - rows.front() - i;
  return differences == 0;
}

inline void gather_gradients(const IntegerGradient* gradients, std::span<const Row> rows,
                             IntegerGradient* __restrict out) {
  const std::size_t n = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) std::memcpy(out + i, gradients + rows[i], sizeof(*out));
}

template <class Cells>
SILVIC_LOOP void pack_rows(Cells cells, const IntegerGradient* gradients, std::size_t n,
                           typename Cells::Cell* __restrict packed) {
  for (std::size_t i = 0; i < n; ++i) packed[i] = cells.pack(gradients[i]);
}

// Copies `Bytes` of each row next to each other. A tight loop has many cache misses in flight.
template <std::size_t Bytes>
void gather_rows(const std::uint8_t* bins, std::size_t row_bytes, std::span<const Row> rows,
                 std::uint8_t* __restrict out) {
  const std::size_t n = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i)
    std::memcpy(out + i * Bytes, bins + rows[i] * row_bytes, Bytes);
}

// Memory that the next block will gather, to be requested while this one is added up.
struct Upcoming {
  const void* first = nullptr;  // row 0's
  std::size_t stride = 0;
};

template <class Cell>
struct DensePass {
  const std::uint8_t* bins = nullptr;  // gathered, from the pass's first column on
  std::size_t row_bytes = 0;
  const std::uint8_t* columns = nullptr;  // counted from that first column
  const Cell* packed;
  Cell* cells;
  std::size_t n_rows = 0;
  std::span<const Row> next_rows;  // no more than that
  Upcoming upcoming;
};

template <class Cell, std::size_t Columns, bool Adjacent>
void add_dense_rows(const DensePass<Cell>& pass) {
  const auto [bins, row_bytes, columns, packed, cells, n_rows, next_rows, upcoming] = pass;
  const auto add_row = [bins = bins, row_bytes = row_bytes, columns = columns, packed = packed,
                        cells = cells](std::size_t i) {
    const std::uint8_t* row = bins + i * row_bytes;
    const Cell value = packed[i];
    // Loads are what limits this loop, so four bins share one.
    std::uint32_t word = 0;
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Columns; ++j) {
      if (Adjacent && j % 4 == 0) std::memcpy(&word, row + j, sizeof(word));
      const std::size_t bin = Adjacent ? (word >> (j % 4 * 8)) & 0xFF : row[columns[j]];
      (cells + j * kColumnCells)[bin] += value;
    }
  };
  std::size_t i = 0;
  for (; i < next_rows.size(); ++i) {
    __builtin_prefetch(static_cast<const char*>(upcoming.first) + next_rows[i] * upcoming.stride, 0,
                       2);
    add_row(i);
  }
  for (; i < n_rows; ++i) add_row(i);
}

// Picks the loop that is unrolled for exactly this many columns.
template <class Cell>
void add_dense_rows(const DensePass<Cell>& pass, std::size_t n_columns) {
  static constexpr auto kLoops = []<std::size_t... N>(std::index_sequence<N...>) {
    return std::array{
        std::array{&add_dense_rows<Cell, N + 1, false>, &add_dense_rows<Cell, N + 1, true>}...};
  }(std::make_index_sequence<kMaxPassColumns>{});
  const bool adjacent = pass.columns[n_columns - 1] == n_columns - 1;
  kLoops[n_columns - 1][adjacent ? 1 : 0](pass);
}

template <class Cell>
void add_wide_rows(const Bin* bins, std::span<const Row> rows, const Cell* packed, Cell* cells) {
  for (std::size_t i = 0; i < rows.size(); ++i) cells[bins[rows[i]]] += packed[i];
}

template <class Cells, bool Add, bool UnitHessian>
SILVIC_LOOP void unpack_cells(Cells cells, const std::uint64_t* __restrict words, std::size_t n,
                              std::int64_t* __restrict gradient, std::int64_t* __restrict hessian,
                              std::int64_t* __restrict count) {
  for (std::size_t bin = 0; bin < n; ++bin) {
    const Sums sums = cells.unpack(words, bin);
    gradient[bin] = sums.gradient + (Add ? gradient[bin] : 0);
    count[bin] = sums.count + (Add ? count[bin] : 0);
    if constexpr (!UnitHessian) hessian[bin] = sums.hessian + (Add ? hessian[bin] : 0);
  }
}

// Moves one feature's cells into `out`, replacing or adding to it, and leaves them zero. The
// running sum is taken while still packed: it covers no more rows than one cell may.
template <class Cells, bool Add>
SILVIC_LOOP void flush_cells(Cells cells, typename Cells::Cell* first, std::size_t n, BinSums out) {
  typename Cells::Cell running{};
#pragma GCC unroll 8
  for (std::size_t bin = 0; bin < n; ++bin) first[bin] = running += first[bin];
  const auto* words = reinterpret_cast<const std::uint64_t*>(first);
  if (out.has_unit_hessian()) {
    unpack_cells<Cells, Add, true>(cells, words, n, out.gradient, nullptr, out.count);
  } else {
    unpack_cells<Cells, Add, false>(cells, words, n, out.gradient, out.hessian, out.count);
  }
  std::memset(first, 0, n * sizeof(running));
}

}  // namespace silvic::cpu
