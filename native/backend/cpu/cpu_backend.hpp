// The back end that runs on this process's threads.
#pragma once

#include <cmath>
#include <utility>

#include "backend/backend.hpp"
#include "backend/cpu/histogram_builder.hpp"
#include "backend/cpu/row_order.hpp"

namespace silvic::cpu {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Dataset& data, Threads threads, GroupBundles bundles = {})
      : data_(data),
        threads_(threads),
        bundles_(bundles ? std::move(bundles) : bundle_features(data, threads)),
        gradients_(data.n_rows()),
        rows_(data.n_rows()),
        spare_(data.n_rows()),
        order_(data, rows_.span(), spare_.span(), threads),
        builder_(data, gradients_.span(), threads, bundles_) {}

  std::span<IntegerGradient> gradients() override { return gradients_.span(); }

  void start_tree(const TreeSetup& setup, Histogram& root) override {
    order_.reset(setup.in_bag);
    builder_.start_tree(setup.features);
    builder_.build(order_.rows_in_bag(0), root);
  }

  void split(std::span<const SplitRequest> requests) override {
    LeafId right = order_.split(requests);
    leaves_.clear();
    for (const SplitRequest& request : requests) {
      if (request.left != nullptr)
        leaves_.push_back({order_.rows_in_bag(request.leaf), request.left});
      if (request.right != nullptr) leaves_.push_back({order_.rows_in_bag(right), request.right});
      ++right;
    }
    builder_.build(leaves_);
  }

  // One leaf gives the threads too few tasks, unless it has very many features. A guess at a leaf
  // that is never split wastes their time, so only the likeliest are taken.
  BatchLimits batch_limits(std::size_t n_splits_left) const override {
    const std::size_t n = threads_.count();
    if (n == 1 || data_.layout().panels.size() >= 8 * n) return {n_splits_left, 1};
    return {n_splits_left * std::min<std::size_t>(n, 6) / 8 + 1, 4 * n};
  }

  double sum_deviations(LeafId leaf, double mean) const override {
    double total = 0;
    for (const auto rows : order_.rows_in_bag(leaf)) {
      for (const Row row : rows)
        total += std::abs(gradients_[row].gradient - mean * gradients_[row].hessian);
    }
    return total;
  }

  RowLeaves finish_tree() override { return order_.find_leaves(); }

  std::unique_ptr<Backend> single_threaded_twin() const override {
    return std::make_unique<CpuBackend>(data_, Threads(1), bundles_);
  }

 private:
  const Dataset& data_;
  Threads threads_;
  GroupBundles bundles_;
  Buffer<IntegerGradient> gradients_;
  Buffer<Row> rows_;
  Buffer<std::uint32_t> spare_;  // rows on their way right; at the end, each row's leaf
  RowOrder order_;
  HistogramBuilder builder_;
  std::vector<HistogramBuilder::Leaf> leaves_;
};

}  // namespace silvic::cpu
