#include "backend/cpu/row_order.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "backend/cpu/partition_kernels.hpp"

namespace silvic::cpu {
namespace {

constexpr std::array<std::uint8_t, 2> kIdentity{0, 1};
constexpr std::array<std::uint8_t, 2> kInverse{1, 0};

}  // namespace

RowOrder::RowOrder(const Dataset& data, std::vector<Slice> slices, Threads threads)
    : data_(data), slices_(std::move(slices)), threads_(threads), n_left_(slices_.size()) {}

void RowOrder::reset(std::span<const std::uint8_t> in_bag) {
  ranges_.resize(slices_.size());
  threads_.run(slices_.size(), [&](std::size_t s, auto) {
    const auto [first_row, rows, spare] = slices_[s];
    std::iota(rows.begin(), rows.end(), static_cast<Row>(first_row));
    const std::size_t n_in_bag =
        in_bag.empty() ? rows.size() : partition_rows(rows, spare, in_bag.data(), kIdentity.data());
    ranges_[s] = {{{0, n_in_bag}, {n_in_bag, rows.size() - n_in_bag}}};
  });
}

std::size_t RowOrder::n_rows(LeafId leaf) const {
  std::size_t total = 0;
  for (std::size_t s = 0; s < slices_.size(); ++s) {
    for (const Range range : ranges(leaf, s)) total += range.size;
  }
  return total;
}

template <class Value>
void RowOrder::partition(LeafId leaf, std::size_t first_range, const Value* column,
                         const std::uint8_t* goes_left) {
  threads_.for_work(2 * n_rows(leaf)).run(slices_.size(), [&](std::size_t s, auto) {
    for (std::size_t k = first_range; k < 2; ++k) {
      const auto [begin, size] = ranges(leaf, s)[k];
      n_left_[s][k] = partition_rows(slices_[s].order.subspan(begin, size),
                                     slices_[s].spare + begin, column, goes_left);
    }
  });
}

LeafId RowOrder::record_split(LeafId leaf) {
  for (std::size_t s = 0; s < slices_.size(); ++s) {
    Ranges& right = ranges_.emplace_back();
    for (std::size_t k = 0; k < 2; ++k) {
      Range& left = ranges_[leaf * slices_.size() + s][k];
      right[k] = {left.begin + n_left_[s][k], left.size - n_left_[s][k]};
      left.size = n_left_[s][k];
    }
  }
  return n_leaves() - 1;
}

void RowOrder::partition_sparse(const SplitRequest& request, std::size_t first_range) {
  const Feature& feature = data_.layout().features[request.feature];
  const GroupBins::Sparse& bins = data_.bins(feature.group).sparse;
  const std::size_t begin = bins.column_starts[feature.column];
  const std::size_t end = bins.column_starts[feature.column + 1];
  const std::uint8_t zero_goes_left = request.goes_left[feature.zero_bin];
  if (exceptions_.empty()) exceptions_ = Buffer<std::uint8_t>(data_.n_rows());
  for (std::size_t i = begin; i < end; ++i) {
    exceptions_[bins.column_rows[i]] = request.goes_left[bins.column_bins[i]] ^ zero_goes_left;
  }
  partition(request.leaf, first_range, exceptions_.data(),
            (zero_goes_left != 0 ? kInverse : kIdentity).data());
  for (std::size_t i = begin; i < end; ++i) exceptions_[bins.column_rows[i]] = 0;
}

LeafId RowOrder::split(const SplitRequest& request, std::span<const std::size_t> moved_left) {
  for (std::size_t s = 0; s < moved_left.size(); ++s) n_left_[s][0] = moved_left[s];
  const std::size_t first_range = moved_left.empty() ? 0 : 1;
  const Feature& feature = data_.layout().features[request.feature];
  const GroupBins& bins = data_.bins(feature.group);
  switch (data_.layout().groups[feature.group].storage) {
    case Storage::dense:
      partition(request.leaf, first_range,
                bins.dense.by_column.data() + feature.column * data_.n_rows(),
                request.goes_left.data());
      break;
    case Storage::wide:
      partition(request.leaf, first_range, bins.wide.data(), request.goes_left.data());
      break;
    case Storage::sparse: partition_sparse(request, first_range); break;
  }
  return record_split(request.leaf);
}

std::span<const std::span<const Row>> RowOrder::rows_in_bag(LeafId leaf) {
  runs_.clear();
  for (std::size_t s = 0; s < slices_.size(); ++s) {
    const auto [begin, size] = ranges(leaf, s)[0];
    runs_.emplace_back(slices_[s].order.subspan(begin, size));
  }
  return runs_;
}

void RowOrder::write_leaf_of_each_row(std::span<LeafId> out) const {
  threads_.run(slices_.size(), [&](std::size_t s, auto) {
    for (LeafId leaf = 0; leaf < n_leaves(); ++leaf) {
      for (const auto [begin, size] : ranges(leaf, s)) {
        for (const Row row : slices_[s].order.subspan(begin, size)) out[row] = leaf;
      }
    }
  });
}

}  // namespace silvic::cpu
