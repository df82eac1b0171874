#include "backend/metal/metal_backend.hpp"

#include <algorithm>
#include <numeric>

namespace silvic::metal {

MetalBackend::MetalBackend(const Dataset& data, Threads threads, const Options& options)
    : layout_(data.layout()),
      threads_(threads),
      cpu_cutoff_(options.cpu_cutoff),
      gpu_(options.stand_in),
      resident_(gpu_, data, options.slice_rows),
      launcher_(layout_, resident_, gpu_.max_cells()),
      gradients_(data.n_rows()),
      leaf_of_row_(data.n_rows()),
      order_(data, resident_.order_slices(), threads),
      all_on_cpu_(data, gradients_.span(), threads),
      rest_on_cpu_(data, gradients_.span(), threads) {}

Sums MetalBackend::upload_gradients(std::span<const std::uint8_t> in_bag) {
  std::vector<Sums> totals(resident_.slices.size());
  threads_.run(totals.size(), [&](std::size_t s, auto) {
    const ResidentData::Slice& slice = resident_.slices[s];
    const auto own = gradients_.span().subspan(slice.first_row, slice.n_rows);
    std::ranges::copy(own, slice.gradients.as<IntegerGradient>().begin());
    Sums total;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::int64_t n = in_bag.empty() ? 1 : in_bag[slice.first_row + i];
      total = total + Sums{n * own[i].gradient, n * own[i].hessian, n};
    }
    totals[s] = total;
  });
  return std::accumulate(totals.begin(), totals.end(), Sums{});
}

void MetalBackend::start_tree(const TreeSetup& setup, Histogram& root) {
  std::vector<std::size_t> rest;
  dense_features_.clear();
  for (const std::size_t index : setup.features) {
    const bool dense = layout_.groups[layout_.features[index].group].storage == Storage::dense;
    (dense ? dense_features_ : rest).push_back(index);
  }
  std::ranges::sort(dense_features_, {},
                    [&](auto index) { return layout_.features[index].offset; });
  launcher_.start_tree(setup.precision, dense_features_);
  all_on_cpu_.start_tree(setup.features);
  rest_on_cpu_.start_tree(rest);
  order_.reset(setup.in_bag);
  const Sums totals = upload_gradients(setup.in_bag);

  Submission submission(gpu_);
  launch_histogram(submission, 0, kWholeRange, 0);
  submission.wait();
  finish_histogram(0, 0, root);
  verify(root, totals);
  has_used_gpu_ |= !dense_features_.empty() && totals.count > 0;
}

void MetalBackend::split(std::span<const SplitRequest> requests) {
  for (const SplitRequest& request : requests) {
    const bool checkable = request.left != nullptr || request.right != nullptr;
    if (!checkable || order_.n_rows(request.leaf) * dense_features_.size() < cpu_cutoff_) {
      split_on_cpu(request);
    } else {
      split_on_gpu(request);
    }
  }
}

void MetalBackend::split_on_cpu(const SplitRequest& request) {
  const LeafId right = order_.split(request);
  if (request.left != nullptr) all_on_cpu_.build(order_.rows_in_bag(request.leaf), *request.left);
  if (request.right != nullptr) all_on_cpu_.build(order_.rows_in_bag(right), *request.right);
}

void MetalBackend::split_on_gpu(const SplitRequest& request) {
  const bool dense =
      layout_.groups[layout_.features[request.feature].group].storage == Storage::dense;
  Submission submission(gpu_);
  // Until a partition on the GPU is recorded, both children are parts of the parent's ranges.
  LeafId right = dense ? request.leaf : order_.split(request);
  for (std::size_t s = 0; dense && s < resident_.slices.size(); ++s) {
    launch_partition(submission, request, s);
  }
  if (request.left != nullptr) {
    launch_histogram(submission, request.leaf, dense ? kLeftRows : kWholeRange, 0);
  }
  if (request.right != nullptr) {
    launch_histogram(submission, right, dense ? kRightRows : kWholeRange, 1);
  }
  submission.wait();
  if (dense) right = order_.split(request, count_moved_left(request.leaf));
  if (request.left != nullptr) finish_histogram(request.leaf, 0, *request.left);
  if (request.right != nullptr) finish_histogram(right, 1, *request.right);
}

void MetalBackend::launch_partition(Submission& submission, const SplitRequest& request,
                                    std::size_t s) const {
  const Feature& feature = layout_.features[request.feature];
  const ResidentData::Slice& slice = resident_.slices[s];
  std::ranges::fill(slice.moved.as<std::uint32_t>(), 0);
  PartitionJob job{};
  job.first_row = slice.first_row;
  job.row_bytes = layout_.groups[feature.group].row_bytes();
  job.column = feature.column;
  for (std::size_t bin = 0; bin < request.goes_left.size(); ++bin) {
    job.left_bins[bin / 32] |= std::uint32_t{request.goes_left[bin]} << (bin % 32);
  }
  const auto [begin, size] = order_.range(request.leaf, s);
  job.range = {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(size)};
  submission.dispatch({.kernel = Kernel::partition_rows,
                       .n_threads = (size + kRowsPerThread - 1) / kRowsPerThread,
                       .threadgroup_bytes = 2 * sizeof(std::uint32_t),
                       .n_updates = 4 * size},
                      job, {&slice.moved, &slice.order, &slice.bins[feature.group], &slice.spare});
  submission.dispatch({.kernel = Kernel::copy_rows, .n_threads = size}, job,
                      {&slice.spare, &slice.order});
}

std::vector<std::size_t> MetalBackend::count_moved_left(LeafId leaf) const {
  std::vector<std::size_t> n_left(resident_.slices.size());
  for (std::size_t s = 0; s < n_left.size(); ++s) {
    const auto moved = resident_.slices[s].moved.as<std::uint32_t>();
    n_left[s] = moved[0];
    if (n_left[s] + moved[1] != order_.range(leaf, s).size) {
      throw DeviceError("a partition on the GPU lost count of its rows");
    }
  }
  return n_left;
}

void MetalBackend::launch_histogram(Submission& submission, LeafId leaf, std::uint32_t part,
                                    std::size_t child) const {
  for (std::size_t s = 0; s < resident_.slices.size(); ++s) {
    launcher_.launch(submission, resident_.slices[s], order_.range(leaf, s), part, child);
  }
}

void MetalBackend::finish_histogram(LeafId leaf, std::size_t child, Histogram& out) {
  launcher_.read(child, out);
  rest_on_cpu_.build(order_.rows_in_bag(leaf), out);
}

void MetalBackend::verify(Histogram& histogram, Sums totals) const {
  for (const std::size_t index : dense_features_) {
    if (histogram.total(layout_.features[index]) != totals) {
      throw DeviceError("a histogram from the GPU does not add up to its node's totals");
    }
  }
}

RowLeaves MetalBackend::finish_tree() {
  // Histograms vouch only for the rows that they cover. With a bag, the CPU finds the leaves anew.
  threads_.run(order_.has_all_rows() ? resident_.slices.size() : 0, [&](std::size_t s, auto) {
    const ResidentData::Slice& slice = resident_.slices[s];
    const auto rows = slice.order.as<Row>();
    std::uint64_t excess = 0;
    bool inside = true;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::uint64_t own = rows[i] - slice.first_row;
      excess += own * own - i * i;
      inside &= own < rows.size();
    }
    if (!inside || excess != 0) throw DeviceError("a partition on the GPU lost rows");
  });
  return order_.find_leaves(leaf_of_row_.span());
}

}  // namespace silvic::metal
