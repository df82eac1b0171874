#include "data/copies.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "numeric/draws.hpp"
#include "parallel/threads.hpp"

namespace silvic {
namespace {

// Calls `use(position in rows, column, bits)` for each value other than zero. All NaNs are alike.
template <class Use>
void for_each_nonzero(const Table& table, std::span<const Row> rows, const Use& use) {
  const auto use_one = [&](std::size_t i, std::size_t column, double value) {
    if (value != 0) use(i, column, std::isnan(value) ? 0 : std::bit_cast<std::uint64_t>(value));
  };
  std::array<double, 256> values{};
  Threads().run_blocks(rows.size(), values.size(), [&](auto begin, auto end, auto) {
    for (std::size_t column = 0; column < table.n_columns() && !table.is_sparse(); ++column) {
      table.read(column, rows.subspan(begin, end - begin), values.data());
      for (std::size_t i = begin; i < end; ++i) use_one(i, column, values[i - begin]);
    }
    for (std::size_t i = begin; i < end && table.is_sparse(); ++i) {
      table.for_each_stored(rows[i], [&](auto column, double value) { use_one(i, column, value); });
    }
  });
}

}  // namespace

std::vector<std::uint64_t> hash_rows(const Table& table, std::span<const Row> rows) {
  std::vector<std::uint64_t> hashes(rows.size());
  for_each_nonzero(table, rows, [&](std::size_t i, std::size_t column, std::uint64_t bits) {
    hashes[i] += Draws().of(column).of(bits).bits();
  });
  return hashes;
}

double chance_of_equal_rows(const Table& table, std::span<const Row> rows) {
  std::vector<std::pair<std::size_t, std::uint64_t>> cells;
  for_each_nonzero(table, rows,
                   [&](auto, auto column, auto bits) { cells.emplace_back(column, bits); });
  std::ranges::sort(cells);
  const auto n_rows = static_cast<double>(rows.size());
  double chance = 1;
  for (auto cell = cells.begin(); cell != cells.end();) {
    double n_zeros = n_rows;
    double n_equal_pairs = 0;
    for (const std::size_t column = cell->first; cell != cells.end() && cell->first == column;) {
      const auto end = std::upper_bound(cell, cells.end(), *cell);
      const auto n = static_cast<double>(end - std::exchange(cell, end));
      n_zeros -= n;
      n_equal_pairs += n * n;
    }
    chance *= (n_equal_pairs + n_zeros * n_zeros) / (n_rows * n_rows);
  }
  return chance;
}

}  // namespace silvic
