#include "backend/cpu/byte_routing.hpp"

#include <algorithm>
#include <array>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"

namespace silvic::cpu {
namespace {

constexpr std::size_t kRoutedRows = 16384;

struct Move {
  std::uint8_t from;
  std::uint8_t to;
};

// The bins from `first` to `first + more`.
struct BinRange {
  Bin first;
  Bin more;
};

// The bins that go right. Those of a threshold are one range.
std::vector<BinRange> right_ranges(const std::vector<std::uint8_t>& goes_left) {
  std::vector<BinRange> ranges;
  for (auto first = goes_left.begin();
       (first = std::find(first, goes_left.end(), 0)) != goes_left.end();) {
    const auto end = std::find(first, goes_left.end(), 1);
    ranges.push_back(
        {static_cast<Bin>(first - goes_left.begin()), static_cast<Bin>(end - first - 1)});
    first = end;
  }
  return ranges;
}

template <class Value>
SILVIC_LOOP void move_range(std::span<std::uint8_t> block, const Value* __restrict bins,
                            BinRange range, Move move) {
  std::uint8_t* __restrict leaves = block.data();
  const std::size_t n = block.size();
  const auto first = static_cast<Value>(range.first);
  const auto more = static_cast<Value>(range.more);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) {
    const auto place = static_cast<Value>(bins[i] - first);
    const std::uint8_t leaf = leaves[i];
    leaves[i] = leaf == move.from && place <= more ? move.to : leaf;
  }
}

// First sends all the leaf's rows to the side that zero goes to. Then moves over the rows whose
// stored value belongs on the other side.
void move_sparse(std::span<std::uint8_t> block, std::size_t first_row, const Feature& feature,
                 const GroupBins::Sparse& bins, const std::uint8_t* goes_left, Move move) {
  const std::uint8_t zero_goes_left = goes_left[feature.zero_bin];
  if (zero_goes_left == 0) {
    std::ranges::replace(block, move.from, move.to);
    move = {move.to, move.from};
  }
  const Row* rows = bins.column_rows.data();
  const Row* end = rows + bins.column_starts[feature.column + 1];
  const Row* row = std::lower_bound(rows + bins.column_starts[feature.column], end, first_row);
  for (; row != end && *row - first_row < block.size(); ++row) {
    std::uint8_t& leaf = block[*row - first_row];
    if (leaf == move.from && goes_left[bins.column_bins[row - rows]] != zero_goes_left)
      leaf = move.to;
  }
}

}  // namespace

double byte_routing_cost(const Layout& layout, std::span<const PastSplit> splits) {
  if (splits.size() >= kByteLeaves) return kInfinity;
  double cost = 0;
  for (const PastSplit& split : splits) {
    const Storage storage = layout.groups[layout.features[split.feature].group].storage;
    const std::size_t n_passes =
        storage == Storage::sparse ? 1 : right_ranges(split.goes_left).size();
    cost += static_cast<double>(n_passes) * (storage == Storage::wide ? 0.05 : 0.025);
  }
  return cost;
}

void route_by_bytes(const Dataset& data, std::span<const PastSplit> splits,
                    std::span<std::uint8_t> out, Threads threads) {
  std::vector<std::vector<BinRange>> ranges;
  ranges.reserve(splits.size());
  for (const PastSplit& split : splits) ranges.push_back(right_ranges(split.goes_left));
  const Layout& layout = data.layout();
  threads.for_work(out.size()).run_blocks(out.size(), kRoutedRows, [&](auto begin, auto end, auto) {
    const auto block = out.subspan(begin, end - begin);
    std::ranges::fill(block, 0);
    for (std::size_t k = 0; k < splits.size(); ++k) {
      const Feature& feature = layout.features[splits[k].feature];
      const GroupBins& bins = data.bins(feature.group);
      const std::uint8_t* goes_left = splits[k].goes_left.data();
      const Move move{static_cast<std::uint8_t>(splits[k].leaf), static_cast<std::uint8_t>(k + 1)};
      const Storage storage = layout.groups[feature.group].storage;
      if (storage == Storage::sparse) {
        move_sparse(block, begin, feature, bins.sparse, goes_left, move);
        continue;
      }
      for (const BinRange range : ranges[k]) {
        if (storage == Storage::wide) {
          vectorized<move_range<Bin>>(block, &bins.wide[begin], range, move);
        } else {
          const std::uint8_t* column = &bins.dense.by_column[feature.column * out.size()];
          vectorized<move_range<std::uint8_t>>(block, column + begin, range, move);
        }
      }
    }
  });
}

}  // namespace silvic::cpu
