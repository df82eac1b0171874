#include "backend/cpu/row_order.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace silvic::cpu {
namespace {

constexpr std::array<std::uint8_t, 2> kIdentity{0, 1};
constexpr std::array<std::uint8_t, 2> kInverse{1, 0};

// Stable, and without a branch on the side. Returns how many rows went left.
template <class Value>
std::size_t partition_rows(std::span<Row> rows, Row* __restrict spare,
                           const Value* __restrict column,
                           const std::uint8_t* __restrict goes_left) {
  Row* __restrict kept = rows.data();
  const std::size_t n = rows.size();
  std::size_t n_left = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) {
    const Row row = kept[i];
    spare[i - n_left] = row;
    kept[n_left] = row;
    n_left += goes_left[column[row]];
  }
  std::copy_n(spare, n - n_left, kept + n_left);
  return n_left;
}

}  // namespace

RowOrder::RowOrder(const Dataset& data, Threads threads)
    : data_(data),
      threads_(threads.for_work(data.n_rows() / 2)),
      n_slices_(threads_.count()),
      order_(data.n_rows()),
      spare_(data.n_rows()) {}

void RowOrder::reset(std::span<const std::uint8_t> in_bag) {
  ranges_.resize(n_slices_ * kRangesPerSlice);
  threads_.run(n_slices_, [&](std::size_t slice, auto) {
    const std::size_t begin = data_.n_rows() * slice / n_slices_;
    const std::size_t end = data_.n_rows() * (slice + 1) / n_slices_;
    const auto rows = order_.span().subspan(begin, end - begin);
    std::iota(rows.begin(), rows.end(), static_cast<Row>(begin));
    const std::size_t n_in_bag = in_bag.empty() ? rows.size()
                                                : partition_rows(rows, spare_.data() + begin,
                                                                 in_bag.data(), kIdentity.data());
    ranges(0, slice)[0] = {begin, begin + n_in_bag};
    ranges(0, slice)[1] = {begin + n_in_bag, end};
  });
}

template <class Value>
void RowOrder::partition(LeafId leaf, const Value* column, const std::uint8_t* goes_left) {
  const LeafId right = n_leaves();
  ranges_.resize(ranges_.size() + n_slices_ * kRangesPerSlice);
  std::size_t n_rows = 0;
  for (std::size_t slice = 0; slice < n_slices_; ++slice) {
    for (const Range range : ranges(leaf, slice)) n_rows += range.end - range.begin;
  }
  threads_.for_work(2 * n_rows).run(n_slices_, [&](std::size_t slice, auto) {
    for (std::size_t k = 0; k < kRangesPerSlice; ++k) {
      const auto [begin, end] = ranges(leaf, slice)[k];
      const std::size_t middle = begin + partition_rows(order_.span().subspan(begin, end - begin),
                                                        spare_.data() + begin, column, goes_left);
      ranges(leaf, slice)[k] = {begin, middle};
      ranges(right, slice)[k] = {middle, end};
    }
  });
}

void RowOrder::partition_sparse(const SplitRequest& request) {
  const Feature& feature = data_.layout().features[request.feature];
  const GroupBins::Sparse& bins = data_.bins(feature.group).sparse;
  const std::size_t begin = bins.column_starts[feature.column];
  const std::size_t end = bins.column_starts[feature.column + 1];
  const std::uint8_t zero_goes_left = request.goes_left[feature.zero_bin];
  if (exceptions_.empty()) exceptions_ = Buffer<std::uint8_t>(data_.n_rows());
  for (std::size_t i = begin; i < end; ++i) {
    exceptions_[bins.column_rows[i]] = request.goes_left[bins.column_bins[i]] ^ zero_goes_left;
  }
  partition(request.leaf, exceptions_.data(), (zero_goes_left != 0 ? kInverse : kIdentity).data());
  for (std::size_t i = begin; i < end; ++i) exceptions_[bins.column_rows[i]] = 0;
}

LeafId RowOrder::split(const SplitRequest& request) {
  const Feature& feature = data_.layout().features[request.feature];
  const GroupBins& bins = data_.bins(feature.group);
  switch (data_.layout().groups[feature.group].storage) {
    case Storage::dense:
      partition(request.leaf, bins.dense.by_column.data() + feature.column * data_.n_rows(),
                request.goes_left.data());
      break;
    case Storage::wide: partition(request.leaf, bins.wide.data(), request.goes_left.data()); break;
    case Storage::sparse: partition_sparse(request); break;
  }
  return n_leaves() - 1;
}

std::span<const std::span<const Row>> RowOrder::rows_in_bag(LeafId leaf) {
  runs_.clear();
  for (std::size_t slice = 0; slice < n_slices_; ++slice) {
    const auto [begin, end] = ranges(leaf, slice)[0];
    runs_.emplace_back(order_.data() + begin, end - begin);
  }
  return runs_;
}

std::span<const LeafId> RowOrder::leaf_of_each_row() {
  threads_.run(n_slices_, [&](std::size_t slice, auto) {
    LeafId* leaf_of = spare_.data();
    const Row* order = order_.data();
    for (LeafId leaf = 0; leaf < n_leaves(); ++leaf) {
      for (const auto [begin, end] : ranges(leaf, slice)) {
        for (std::size_t i = begin; i < end; ++i) leaf_of[order[i]] = leaf;
      }
    }
  });
  return spare_.span();
}

}  // namespace silvic::cpu
