#include "backend/cpu/row_order.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "backend/cpu/partition_kernels.hpp"
#include "numeric/flags.hpp"

namespace silvic::cpu {
namespace {

constexpr std::array<std::uint8_t, 2> kIdentity{0, 1};
constexpr std::array<std::uint8_t, 2> kInverse{1, 0};

// Gives each thread several slices if there are enough rows, so that a slow core doesn't hold up
// the others.
std::size_t count_slices(std::size_t n_rows, Threads threads) {
  const std::size_t n = threads.for_work(n_rows / 2).count();
  return n == 1 ? 1 : n * std::clamp<std::size_t>((n_rows / n) >> 16, 1, 4);
}

}  // namespace

RowOrder::RowOrder(const Dataset& data, std::span<Row> order, std::span<Row> spare, Threads threads)
    : data_(data),
      order_(order),
      spare_(spare),
      n_slices_(count_slices(order.size(), threads)),
      threads_(threads),
      n_left_(n_slices_) {}

void RowOrder::reset(std::span<const std::uint8_t> in_bag) {
  ranges_.resize(n_slices_);
  threads_.run(n_slices_, [&](std::size_t s, auto) {
    const auto first = static_cast<Row>(order_.size() * s / n_slices_);
    const auto rows = order_.first(order_.size() * (s + 1) / n_slices_).subspan(first);
    if (in_bag.empty()) std::iota(rows.begin(), rows.end(), first);
    ranges_[s] = {first, in_bag.empty()
                             ? rows.size()
                             : vectorized<list_flagged>(in_bag.subspan(first, rows.size()), first,
                                                        rows.data())};
  });
  has_all_rows_ = in_bag.empty();
  splits_.clear();
  n_in_bag_ = n_rows(0);
  n_split_ = 0;
}

std::size_t RowOrder::n_rows(LeafId leaf) const {
  std::size_t total = 0;
  for (std::size_t s = 0; s < n_slices_; ++s) total += range(leaf, s).size;
  return total;
}

template <class Value>
void RowOrder::partition(LeafId leaf, const Value* column, const std::uint8_t* goes_left) {
  threads_.for_work(2 * n_rows(leaf)).run(n_slices_, [&](std::size_t s, auto) {
    const auto [begin, size] = range(leaf, s);
    n_left_[s] =
        partition_rows(order_.subspan(begin, size), spare_.data() + begin, column, goes_left);
  });
}

LeafId RowOrder::record_split(LeafId leaf) {
  for (std::size_t s = 0; s < n_slices_; ++s) {
    const auto [begin, size] = range(leaf, s);
    ranges_.push_back({begin + n_left_[s], size - n_left_[s]});
    ranges_[leaf * n_slices_ + s].size = n_left_[s];
  }
  return n_leaves() - 1;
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

std::span<const std::size_t> RowOrder::move(const SplitRequest& request) {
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
  return n_left_;
}

LeafId RowOrder::split(const SplitRequest& request, std::span<const std::size_t> moved_left) {
  if (!has_all_rows_) {
    splits_.push_back(
        {request.leaf, request.feature, {request.goes_left.begin(), request.goes_left.end()}});
    n_split_ += n_rows(request.leaf);
  }
  if (moved_left.empty()) move(request);
  std::ranges::copy(moved_left, n_left_.begin());
  return record_split(request.leaf);
}

std::span<const std::span<const Row>> RowOrder::rows_in_bag(LeafId leaf) {
  runs_.clear();
  for (std::size_t s = 0; s < n_slices_; ++s) {
    const auto [begin, size] = range(leaf, s);
    runs_.emplace_back(order_.subspan(begin, size));
  }
  return runs_;
}

template <class Leaf>
std::span<const Leaf> RowOrder::write_leaves(std::span<Leaf> out) const {
  threads_.run(n_slices_, [&](std::size_t s, auto) {
    Leaf* const leaves = out.data();
    for (LeafId leaf = 0; leaf < n_leaves(); ++leaf) {
      const auto [begin, size] = range(leaf, s);
#pragma GCC unroll 4
      for (const Row row : order_.subspan(begin, size)) leaves[row] = static_cast<Leaf>(leaf);
    }
  });
  return out;
}

RowLeaves RowOrder::find_leaves() {
  const std::span bytes(reinterpret_cast<std::uint8_t*>(spare_.data()), spare_.size());
  if (!has_all_rows_) {
    const std::vector<PastSplit> splits = std::exchange(splits_, {});
    const double depth = static_cast<double>(n_split_) / static_cast<double>(n_in_bag_ + 1);
    if (byte_routing_cost(data_.layout(), splits) < depth + 2) {
      route_by_bytes(data_, splits, bytes, threads_);
      return std::span<const std::uint8_t>(bytes);
    }
    reset({});
    for (const PastSplit& past : splits) split({past.leaf, past.feature, past.goes_left});
  }
  if (n_leaves() <= kByteLeaves) return write_leaves(bytes);
  return write_leaves(spare_);
}

}  // namespace silvic::cpu
