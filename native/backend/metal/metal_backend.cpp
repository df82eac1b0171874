#include "backend/metal/metal_backend.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "backend/metal/metal.hpp"

namespace silvic::metal {

std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads,
                                      const GpuOptions& options) {
  return std::make_unique<MetalBackend>(data, threads, options);
}

MetalBackend::MetalBackend(const Dataset& data, Threads threads, const GpuOptions& options)
    : layout_(data.layout()),
      threads_(threads),
      options_(options),
      gpu_(options.stand_in),
      shelves_(gpu_, data, options.shelf_bytes, threads),
      gradients_(gpu_.allocate(data.n_rows() * sizeof(IntegerGradient))),
      rows_(gpu_.allocate(data.n_rows() * sizeof(Row))),
      spare_(gpu_.allocate(data.n_rows() * sizeof(Row))),
      order_(data, rows_.as<Row>(), spare_.as<Row>(), threads),
      histograms_(gpu_, layout_, shelves_, options_),
      partition_(gpu_, shelves_, order_, rows_, spare_, histograms_.most_leaves()),
      all_on_cpu_(data, gradients_.as<IntegerGradient>(), threads),
      rest_on_cpu_(data, gradients_.as<IntegerGradient>(), threads) {}

Sums MetalBackend::sum_root() {
  const auto runs = order_.rows_in_bag(0);
  const auto values = gradients();
  std::vector<Sums> totals(runs.size());
  threads_.run(runs.size(), [&](std::size_t s, auto) {
    Sums total;
    for (const Row row : runs[s]) total = total + Sums::of(values[row]);
    totals[s] = total;
  });
  return std::accumulate(totals.begin(), totals.end(), Sums{});
}

void MetalBackend::start_tree(const TreeSetup& setup, Histogram& root) {
  std::vector<std::size_t> rest;
  dense_features_.clear();
  for (const std::size_t index : setup.features)
    (is_dense(index) ? dense_features_ : rest).push_back(index);
  histograms_.start_tree(setup.precision, dense_features_);
  all_on_cpu_.start_tree(setup.features);
  rest_on_cpu_.start_tree(rest);
  order_.reset(setup.in_bag);

  // The kernels build only children's histograms. So the root is described to them as the left
  // child of a split that sent every row left.
  std::vector<std::size_t> sizes;
  for (const auto run : order_.rows_in_bag(0)) sizes.push_back(run.size());
  partition_.start_batch();
  partition_.add_divided(0, sizes);
  const Wanted wanted{0, false, order_.n_rows(0), &root};
  run_on_gpu({&wanted, 1});
  rest_on_cpu_.build(order_.rows_in_bag(0), root);
  verify(root, sum_root());
  has_used_gpu_ |= !dense_features_.empty() && wanted.most_rows > 0;
}

void MetalBackend::run_on_gpu(std::span<const Wanted> wanted) {
  Submission submission(gpu_);
  partition_.launch(submission);
  histograms_.launch(submission, wanted, partition_, gradients_);
  submission.wait();
  histograms_.read(wanted, threads_);
}

void MetalBackend::split(std::span<const SplitRequest> requests) {
  for (std::size_t first = 0; first < requests.size(); first += most_requests()) {
    split_batch(requests.subspan(first, std::min(most_requests(), requests.size() - first)));
  }
}

void MetalBackend::split_batch(std::span<const SplitRequest> requests) {
  std::vector<Wanted> wanted;
  std::size_t n_values = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    for (Histogram* out : {requests[i].left, requests[i].right}) {
      if (out == nullptr) continue;
      const std::size_t most_rows = std::min(out->n_rows(), order_.n_rows(requests[i].leaf));
      wanted.push_back({i, out == requests[i].right, most_rows, out});
      n_values += most_rows * dense_features_.size();
    }
  }
  const bool uses_gpu = n_values > options_.cpu_cutoff * threads_.count();
  partition_.start_batch();
  for (const SplitRequest& request : requests) {
    const bool is_checked = request.left != nullptr || request.right != nullptr;
    if (uses_gpu && is_checked && is_dense(request.feature)) {
      partition_.add_to_divide(request, layout_.features[request.feature]);
    } else {
      partition_.add_divided(request.leaf, order_.move(request));
    }
  }
  if (uses_gpu) run_on_gpu(wanted);

  cpu::HistogramBuilder& builder = uses_gpu ? rest_on_cpu_ : all_on_cpu_;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const SplitRequest& request = requests[i];
    const LeafId right = order_.record(request, partition_.count_left(i));
    if (request.left != nullptr) builder.build(order_.rows_in_bag(request.leaf), *request.left);
    if (request.right != nullptr) builder.build(order_.rows_in_bag(right), *request.right);
  }
}

void MetalBackend::verify(Histogram& histogram, Sums totals) const {
  for (const std::size_t index : dense_features_) {
    if (histogram.total(layout_.features[index]) != totals) {
      throw DeviceError("a histogram from the GPU does not add up to its node's totals");
    }
  }
}

void MetalBackend::check_order() const {
  const auto rows = rows_.as<Row>();
  std::atomic<std::uint64_t> excess = 0;
  threads_.run_blocks(rows.size(), 1 << 14, [&](std::size_t begin, std::size_t end, auto) {
    std::uint64_t own = 0;
    Row highest = 0;
    for (std::size_t i = begin; i < end; ++i) {
      own += std::uint64_t{rows[i]} * rows[i] - i * i;
      highest = std::max(highest, rows[i]);
    }
    if (highest >= rows.size()) throw DeviceError("a partition on the GPU made up rows");
    excess += own;
  });
  if (excess != 0) throw DeviceError("a partition on the GPU lost rows");
}

RowLeaves MetalBackend::finish_tree() {
  // The checks of the histograms can't notice a row that the GPU lost from a leaf without one, so
  // check the order itself. With a bag that is not needed, since the CPU routes all rows again.
  if (order_.has_all_rows()) check_order();
  return order_.find_leaves();
}

}  // namespace silvic::metal
