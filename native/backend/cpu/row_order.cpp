#include "backend/cpu/row_order.hpp"

#include <algorithm>
#include <utility>

#include "backend/cpu/partition_kernels.hpp"
#include "numeric/flags.hpp"

namespace silvic::cpu {
namespace {

// Gives each thread several slices if there are enough rows, so that a slow core doesn't hold up
// the others.
std::size_t count_slices(std::size_t n_rows, Threads threads) {
  const std::size_t n = threads.for_work(n_rows / 3).count();
  return n == 1 ? 1 : n * std::clamp<std::size_t>((n_rows / n) >> 16, 1, 4);
}

SILVIC_LOOP void number_rows(std::span<Row> rows, Row first) {
  for (Row& row : rows) row = first++;
}

}  // namespace

RowOrder::RowOrder(const Dataset& data, std::span<Row> order, std::span<Row> spare, Threads threads)
    : data_(data),
      order_(order),
      spare_(spare),
      n_slices_(count_slices(order.size(), threads)),
      threads_(threads) {}

void RowOrder::reset(std::span<const std::uint8_t> in_bag) {
  runs_.resize(n_slices_);
  threads_.for_work(order_.size() / 8).run(n_slices_, [&](std::size_t s, auto) {
    const auto first = static_cast<Row>(order_.size() * s / n_slices_);
    const auto rows = order_.first(order_.size() * (s + 1) / n_slices_).subspan(first);
    if (in_bag.empty()) vectorized<number_rows>(rows, first);
    runs_[s] = in_bag.empty() ? rows
                              : rows.first(vectorized<list_flagged>(
                                    in_bag.subspan(first, rows.size()), first, rows.data()));
  });
  has_all_rows_ = in_bag.empty();
  splits_.clear();
  n_in_bag_ = n_rows(0);
  n_split_ = 0;
}

std::size_t RowOrder::n_rows(LeafId leaf) const {
  std::size_t total = 0;
  for (const auto rows : rows_in_bag(leaf)) total += rows.size();
  return total;
}

bool RowOrder::is_sparse(const SplitRequest& request) const {
  return data_.layout().is_sparse(data_.layout().features[request.feature]);
}

// A mask of 1 sets the flags, and 0 clears them again.
void RowOrder::flag_exceptions(const SplitRequest& request, std::uint8_t mask) {
  const Feature& feature = data_.layout().features[request.feature];
  const GroupBins::Sparse& bins = data_.bins(feature.group).sparse;
  const std::size_t end = bins.column_starts[feature.column + 1];
  const std::uint8_t of_zero = request.goes_left[feature.zero_bin];
  if (exceptions_.empty()) exceptions_ = Buffer<std::uint8_t>(data_.n_rows());
  for (std::size_t i = bins.column_starts[feature.column]; i < end; ++i)
    exceptions_[bins.column_rows[i]] = (request.goes_left[bins.column_bins[i]] ^ of_zero) & mask;
}

std::size_t RowOrder::move_slice(const SplitRequest& request, std::size_t slice) {
  const Feature& feature = data_.layout().features[request.feature];
  const auto [begin, size] = range(request.leaf, slice);
  const auto partition = [&, first = begin, n = size](const auto* column, const auto* sides) {
    return partition_rows(order_.subspan(first, n), spare_.data() + first, column, sides);
  };
  const std::uint8_t* sides = request.goes_left.data();
  switch (data_.layout().groups[feature.group].storage) {
    case Storage::dense: return partition(data_.dense_column(feature), sides);
    case Storage::wide: return partition(data_.bins(feature.group).wide.data(), sides);
    default: return partition(exceptions_.data(), sides_of_exceptions(sides[feature.zero_bin]));
  }
}

// A sparse feature's request comes alone. A thread keeps to its slices, which are in its cache.
void RowOrder::move_all(std::span<const SplitRequest> requests, std::size_t* n_left) {
  std::size_t total = 0;
  for (const SplitRequest& request : requests) total += n_rows(request.leaf);
  if (is_sparse(requests.front())) flag_exceptions(requests.front(), 1);
  threads_.for_work(total / 2).run(n_slices_, [&](std::size_t s, auto) {
    for (std::size_t i = 0; i < requests.size(); ++i)
      n_left[i * n_slices_ + s] = move_slice(requests[i], s);
  });
  if (is_sparse(requests.front())) flag_exceptions(requests.front(), 0);
}

std::span<const std::size_t> RowOrder::move(const SplitRequest& request) {
  n_left_.resize(n_slices_);
  move_all({&request, 1}, n_left_.data());
  return n_left_;
}

LeafId RowOrder::record(const SplitRequest& request, std::span<const std::size_t> n_left) {
  if (!has_all_rows_) {
    splits_.push_back(
        {request.leaf, request.feature, {request.goes_left.begin(), request.goes_left.end()}});
    n_split_ += n_rows(request.leaf);
  }
  for (std::size_t s = 0; s < n_slices_; ++s) {
    const std::span<const Row> rows = runs_[request.leaf * n_slices_ + s];
    runs_[request.leaf * n_slices_ + s] = rows.first(n_left[s]);
    runs_.push_back(rows.subspan(n_left[s]));
  }
  return n_leaves() - 1;
}

LeafId RowOrder::split(std::span<const SplitRequest> requests) {
  n_left_.resize(requests.size() * n_slices_);
  for (std::size_t first = 0, end = 0; first < requests.size(); first = end) {
    while (end < requests.size() && !is_sparse(requests[end])) ++end;
    end = std::max(end, first + 1);
    move_all(requests.subspan(first, end - first), &n_left_[first * n_slices_]);
  }
  const LeafId first_right = n_leaves();
  for (std::size_t i = 0; i < requests.size(); ++i)
    record(requests[i], std::span(n_left_).subspan(i * n_slices_));
  return first_right;
}

template <class Leaf>
std::span<const Leaf> RowOrder::write_leaves(std::span<Leaf> out) {
  if (has_all_rows_) {
    threads_.for_work(out.size() / 2).run(n_slices_, [&](std::size_t s, auto) {
      for (LeafId leaf = 0; leaf < n_leaves(); ++leaf)
        write_leaf(rows_in_bag(leaf)[s], static_cast<Leaf>(leaf), out.data());
    });
    return out;
  }
  const double depth = static_cast<double>(n_split_) / static_cast<double>(n_in_bag_ + 1);
  const Route route(data_, std::exchange(splits_, {}), depth);
  const Threads threads = threads_.for_work(out.size());
  threads.run_blocks(
      out.size(), route.block_rows(threads.count()),
      [&](auto begin, auto end, auto) { route.find(begin, out.subspan(begin, end - begin)); });
  return out;
}

RowLeaves RowOrder::find_leaves() {
  if (n_leaves() > kByteLeaves) return write_leaves(spare_);
  return write_leaves(std::span(reinterpret_cast<std::uint8_t*>(spare_.data()), spare_.size()));
}

}  // namespace silvic::cpu
