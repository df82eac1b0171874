#include "data/spreads.hpp"

#include <array>
#include <cmath>

#include "parallel/fixed_point.hpp"

namespace silvic {
namespace {

// Zero may take two bounds that are next to each other.
constexpr std::size_t kLeastBinsToJudge = 8;

// Calls `use(column, value, n_rows)` for every finite value. A sparse table's zeros come at once.
template <class Use>
void for_each_finite(const Selection& selection, const Use& use) {
  const Table& table = selection.table;
  const auto use_one = [&](std::size_t column, double value) {
    if (std::isfinite(value)) use(column, value, 1);
  };
  std::vector<std::int64_t> n_zeros(table.n_columns(), std::ssize(selection.rows));
  std::array<double, 256> values{};
  Threads().run_blocks(selection.rows.size(), values.size(), [&](auto begin, auto end, auto) {
    const auto rows = selection.rows.subspan(begin, end - begin);
    for (std::size_t column = 0; column < table.n_columns() && !table.is_sparse(); ++column) {
      table.read(column, rows, values.data());
      for (std::size_t i = 0; i < rows.size(); ++i) use_one(column, values[i]);
    }
    for (std::size_t i = 0; i < rows.size() && table.is_sparse(); ++i) {
      table.for_each_stored(rows[i], [&](std::size_t column, double value) {
        use_one(column, value);
        --n_zeros[column];
      });
    }
  });
  for (std::size_t column = 0; column < table.n_columns() && table.is_sparse(); ++column) {
    if (n_zeros[column] > 0) use(column, 0.0, n_zeros[column]);
  }
}

}  // namespace

void merge_over_shards(std::vector<Range>& ranges, Collective& shards) {
  const std::vector<Range> all = shards.gather_items(ranges);
  for (std::size_t i = 0; i < all.size(); ++i) ranges[i % ranges.size()].merge(all[i]);
}

std::vector<double> measure_spreads(const Dataset& data, Collective& shards) {
  const Selection& selection = data.selection();
  std::vector<Range> ranges(selection.table.n_columns());
  for_each_finite(selection, [&](auto column, double x, auto) { ranges[column].merge({x, x}); });
  merge_over_shards(ranges, shards);

  // For each column: the count, and the sums of z and z^2, where z runs from -1 to 1.
  const FixedPoint grid(1, shards.total(std::ssize(selection.rows)));
  std::vector<std::int64_t> sums(3 * ranges.size());
  for_each_finite(selection, [&](std::size_t column, double x, std::int64_t n) {
    const Range range = ranges[column];
    const double z = range.is_wide() ? (x - range.middle()) / range.radius() : 0;
    sums[3 * column] += n;
    sums[3 * column + 1] += n * grid.encode(z);
    sums[3 * column + 2] += n * grid.encode(z * z);
  });
  shards.sum(sums);

  std::vector<double> spreads(ranges.size());
  for (std::size_t column = 0; column < ranges.size(); ++column) {
    if (!ranges[column].is_wide()) continue;
    const auto n = static_cast<double>(sums[3 * column]);
    const double mean = grid.decode(sums[3 * column + 1]) / n;
    const double variance = grid.decode(sums[3 * column + 2]) / n - mean * mean;
    spreads[column] = ranges[column].radius() * std::sqrt(std::max(variance, 0.0));
  }
  for (const Feature& feature : data.layout().features) {
    const auto bounds = feature.mapper.upper_bounds();
    if (bounds.size() < kLeastBinsToJudge) continue;
    const double middle_range = bounds[3 * bounds.size() / 4 - 1] - bounds[bounds.size() / 4];
    spreads[feature.source] = std::min(spreads[feature.source], middle_range);
  }
  return spreads;
}

}  // namespace silvic
