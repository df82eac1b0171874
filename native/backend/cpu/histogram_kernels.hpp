// The inner loops of histogram building: gather a block of rows, and add them to packed cells.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "backend/cells.hpp"
#include "data/dataset.hpp"
#include "numeric/isa.hpp"

namespace silvic::cpu {

// A cell of one or two words, for one instruction to add to.
using WordPair [[gnu::vector_size(16), gnu::aligned(8), gnu::may_alias]] = Word;
template <std::size_t Words>
struct Packed {
  using Cell = Word;
};
template <>
struct Packed<2> {
  using Cell = WordPair;
};

inline void gather_gradients(const IntegerGradient* gradients, std::span<const Row> rows,
                             IntegerGradient* __restrict out) {
  const std::size_t n = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) std::memcpy(out + i, gradients + rows[i], sizeof(*out));
}

template <std::size_t Words>
SILVIC_LOOP void pack_rows(CellFormat format, const IntegerGradient* gradients, std::size_t n,
                           Word* __restrict packed) {
  for (std::size_t i = 0; i < n; ++i) {
    const auto cell = format.pack<Words>(Sums::of(gradients[i]));
    for (std::size_t w = 0; w < Words; ++w) packed[i * Words + w] = cell[w];
  }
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

// One panel's updates from a block of rows.
struct DensePass {
  const std::uint8_t* bins = nullptr;  // gathered, from the panel's first column on
  std::size_t row_bytes = 0;
  const std::uint8_t* lanes = nullptr;
  const Word* packed = nullptr;
  Word* cells = nullptr;
  std::size_t n_rows = 0;
  std::span<const Row> next_rows;  // no more than that
  Upcoming upcoming;
};

// `Width` lanes are interleaved. If it is 1, each lane has kByteBins cells of its own.
template <std::size_t Words, std::size_t Width, std::size_t Lanes, bool AreFirst>
SILVIC_LOOP void add_dense_rows(DensePass pass) {
  using Cell = typename Packed<Words>::Cell;
  std::array<std::size_t, Lanes> lanes{};
  for (std::size_t j = 0; j < Lanes; ++j) lanes[j] = AreFirst ? j : pass.lanes[j];
  const auto add_row = [&](std::size_t i) {
    const std::uint8_t* row = pass.bins + i * pass.row_bytes;
    const Cell value = reinterpret_cast<const Cell*>(pass.packed)[i];
    // Loads and stores are what limits this loop, so the bins share one load.
    std::uint64_t bins = 0;
    std::memcpy(&bins, row, sizeof(bins));
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Lanes; ++j) {
      std::size_t first = (AreFirst ? (bins >> (8 * j)) & 0xFF : row[lanes[j]]) * Width;
      asm("" : "+r"(first));  // keeps the lane out of the index, where it would cost an instruction
      (reinterpret_cast<Cell*>(pass.cells) + first)[lanes[j] * (Width == 1 ? kByteBins : 1)] +=
          value;
    }
  };
  std::size_t i = 0;
  for (; i < pass.next_rows.size(); ++i) {
    const auto* first = static_cast<const char*>(pass.upcoming.first);
    __builtin_prefetch(first + pass.next_rows[i] * pass.upcoming.stride, 0, 2);
    add_row(i);
  }
  for (; i < pass.n_rows; ++i) add_row(i);
}

// Picks the loop that is unrolled for exactly this many of a panel's `Width` lanes.
template <std::size_t Words, std::size_t Width>
void add_dense_rows(const DensePass& pass, std::size_t n_lanes) {
  static constexpr auto kLoops = []<std::size_t... N>(std::index_sequence<N...>) {
    return std::array{std::array{&add_dense_rows<Words, Width, N + 1, false>,
                                 &add_dense_rows<Words, Width, N + 1, true>}...};
  }(std::make_index_sequence<Width>{});
  kLoops[n_lanes - 1][pass.lanes[n_lanes - 1] == n_lanes - 1 ? 1 : 0](pass);
}

// The same for the first lanes, which aren't interleaved.
template <std::size_t Words>
void add_bundled_rows(const DensePass& pass, std::size_t n_lanes) {
  static constexpr auto kLoops = []<std::size_t... N>(std::index_sequence<N...>) {
    return std::array{&add_dense_rows<Words, 1, N + 1, true>...};
  }(std::make_index_sequence<kLanes>{});
  kLoops[n_lanes - 1](pass);
}

template <std::size_t Words>
void add_wide_rows(const Bin* bins, std::span<const Row> rows, const Word* packed, Word* cells) {
  using Cell = typename Packed<Words>::Cell;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    reinterpret_cast<Cell*>(cells)[bins[rows[i]]] += reinterpret_cast<const Cell*>(packed)[i];
  }
}

}  // namespace silvic::cpu
