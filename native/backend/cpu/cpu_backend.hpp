// The back end that runs on this process's threads.
#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/histogram_builder.hpp"
#include "backend/cpu/row_order.hpp"

namespace silvic::cpu {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Dataset& data, Threads threads)
      : data_(data),
        gradients_(data.n_rows()),
        rows_(data.n_rows()),
        spare_(data.n_rows()),
        order_(data, rows_.span(), spare_.span(), threads),
        builder_(data, gradients_.span(), threads) {}

  std::span<IntegerGradient> gradients() override { return gradients_.span(); }

  void start_tree(const TreeSetup& setup, Histogram& root) override {
    order_.reset(setup.in_bag);
    builder_.start_tree(setup.features);
    builder_.build(order_.rows_in_bag(0), root);
  }

  void split(std::span<const SplitRequest> requests) override {
    LeafId right = order_.split(requests) - 1;
    for (const SplitRequest& request : requests) {
      ++right;
      if (request.left != nullptr) builder_.build(order_.rows_in_bag(request.leaf), *request.left);
      if (request.right != nullptr) builder_.build(order_.rows_in_bag(right), *request.right);
    }
  }

  RowLeaves finish_tree() override { return order_.find_leaves(); }

  std::unique_ptr<Backend> single_threaded_twin() const override {
    return std::make_unique<CpuBackend>(data_, Threads(1));
  }

 private:
  const Dataset& data_;
  Buffer<IntegerGradient> gradients_;
  Buffer<Row> rows_;
  Buffer<std::uint32_t> spare_;  // rows on their way right; at the end, each row's leaf
  RowOrder order_;
  HistogramBuilder builder_;
};

}  // namespace silvic::cpu
