#include "backend/cpu/route.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/cpu/partition_kernels.hpp"

namespace silvic::cpu {
namespace {

struct Move {
  std::uint8_t from;
  std::uint8_t to;
};

template <class Value>
SILVIC_LOOP void move_range(std::span<std::uint8_t> block, const Value* __restrict bins,
                            Value first, Value more, Move move) {
  std::uint8_t* __restrict leaves = block.data();
  const std::size_t n = block.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) {
    const auto place = static_cast<Value>(bins[i] - first);
    const std::uint8_t leaf = leaves[i];
    leaves[i] = leaf == move.from && place <= more ? move.to : leaf;
  }
}

// Calls `use(i)` for each of the `n` rows from `first` on that goes another way than zero does.
template <class Use>
void for_each_exception(const Dataset& data, const PastSplit& split, std::size_t first,
                        std::size_t n, const Use& use) {
  const Feature& feature = data.layout().features[split.feature];
  const GroupBins::Sparse& bins = data.bins(feature.group).sparse;
  const Row* rows = bins.column_rows.data();
  const Row* end = rows + bins.column_starts[feature.column + 1];
  const Row* row = std::lower_bound(rows + bins.column_starts[feature.column], end, first);
  for (; row != end && *row - first < n; ++row) {
    if (split.goes_left[bins.column_bins[row - rows]] != split.goes_left[feature.zero_bin])
      use(*row - first);
  }
}

std::size_t find_side(std::span<const std::uint8_t> goes_left, std::size_t from, int side) {
  const void* found = std::memchr(goes_left.data() + from, side, goes_left.size() - from);
  if (found == nullptr) return goes_left.size();
  return static_cast<const std::uint8_t*>(found) - goes_left.data();
}

}  // namespace

Route::Route(const Dataset& data, std::vector<PastSplit> splits, double depth)
    : data_(data), splits_(std::move(splits)) {
  if (!has_byte_leaves()) return;
  const Layout& layout = data.layout();
  double spare = depth + 2;  // in the time that one partition takes for a row
  passes_.reserve(2 * splits_.size());
  for (std::size_t k = 0; k < splits_.size() && spare > 0; ++k) {
    const Storage storage = layout.groups[layout.features[splits_[k].feature].group].storage;
    const std::span<const std::uint8_t> sides = splits_[k].goes_left;
    if (storage == Storage::sparse) passes_.push_back({k, 0, 0});
    for (std::size_t end = 0; storage != Storage::sparse;) {
      const std::size_t first = find_side(sides, end, 0);
      if (first == sides.size()) break;
      end = find_side(sides, first, 1);
      passes_.push_back({k, static_cast<Bin>(first), static_cast<Bin>(end - first - 1)});
      spare -= storage == Storage::wide ? 0.05 : 0.025;
    }
  }
  if (spare <= 0) passes_.clear();
}

std::size_t Route::block_rows(std::size_t n_threads) const {
  const std::size_t share = (data_.n_rows() / n_threads / 256 + 1) * 256;
  return std::min(share, std::max<std::size_t>(16384, 32 * splits_.size()));
}

void Route::try_on_all(std::size_t first, std::span<std::uint8_t> leaves) const {
  std::ranges::fill(leaves, 0);
  for (const auto [k, lowest, more] : passes_) {
    const PastSplit& split = splits_[k];
    const Feature& feature = data_.layout().features[split.feature];
    const GroupBins& bins = data_.bins(feature.group);
    Move move{static_cast<std::uint8_t>(split.leaf), static_cast<std::uint8_t>(k + 1)};
    switch (data_.layout().groups[feature.group].storage) {
      case Storage::dense:
        vectorized<move_range<std::uint8_t>>(leaves, data_.dense_column(feature) + first,
                                             static_cast<std::uint8_t>(lowest),
                                             static_cast<std::uint8_t>(more), move);
        break;
      case Storage::wide:
        vectorized<move_range<Bin>>(leaves, &bins.wide[first], lowest, more, move);
        break;
      case Storage::sparse:
        if (split.goes_left[feature.zero_bin] == 0) {
          std::ranges::replace(leaves, move.from, move.to);
          move = {move.to, move.from};
        }
        for_each_exception(data_, split, first, leaves.size(), [&](std::size_t i) {
          if (leaves[i] == move.from) leaves[i] = move.to;
        });
    }
  }
}

template <class Leaf>
void Route::partition(std::size_t first, std::span<Leaf> leaves) const {
  const std::size_t n = leaves.size();
  std::vector<Row> order(2 * n);
  Row* spare = order.data() + n;
  std::iota(order.data(), spare, 0);
  std::vector<std::span<Row>> of_leaf{{order.data(), n}};
  of_leaf.reserve(splits_.size() + 1);
  std::vector<std::uint8_t> exceptions;
  for (const PastSplit& split : splits_) {
    const Feature& feature = data_.layout().features[split.feature];
    const std::span<Row> rows = of_leaf[split.leaf];
    const std::uint8_t* sides = split.goes_left.data();
    std::size_t n_left = 0;
    switch (data_.layout().groups[feature.group].storage) {
      case Storage::dense:
        n_left = partition_rows(rows, spare, data_.dense_column(feature) + first, sides);
        break;
      case Storage::wide:
        n_left = partition_rows(rows, spare, &data_.bins(feature.group).wide[first], sides);
        break;
      case Storage::sparse:
        exceptions.resize(n);
        for_each_exception(data_, split, first, n, [&](std::size_t i) { exceptions[i] = 1; });
        n_left = partition_rows(rows, spare, exceptions.data(),
                                sides_of_exceptions(sides[feature.zero_bin]));
        for_each_exception(data_, split, first, n, [&](std::size_t i) { exceptions[i] = 0; });
    }
    of_leaf[split.leaf] = rows.first(n_left);
    of_leaf.push_back(rows.subspan(n_left));
  }
  for (std::size_t leaf = 0; leaf < of_leaf.size(); ++leaf)
    write_leaf(of_leaf[leaf], static_cast<Leaf>(leaf), leaves.data());
}

template <class Leaf>
void Route::find(std::size_t first, std::span<Leaf> leaves) const {
  if constexpr (sizeof(Leaf) == 1) {
    if (!passes_.empty()) return try_on_all(first, leaves);
  }
  partition(first, leaves);
}

template void Route::find(std::size_t, std::span<std::uint8_t>) const;
template void Route::find(std::size_t, std::span<LeafId>) const;

}  // namespace silvic::cpu
