// The back end that runs on this process's threads.
#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/histogram_builder.hpp"
#include "backend/cpu/row_order.hpp"

namespace silvic::cpu {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Dataset& data, Threads threads)
      : gradients_(data.n_rows()),
        order_(data, threads),
        builder_(data, gradients_.span(), threads) {}

  std::span<IntegerGradient> gradients() override { return gradients_.span(); }

  void start_tree(const TreeSetup& setup, Histogram& root) override {
    order_.reset(setup.in_bag);
    builder_.start_tree(setup.precision, setup.features);
    builder_.build(order_.rows_in_bag(0), root);
  }

  void split(std::span<const SplitRequest> requests) override {
    for (const SplitRequest& request : requests) {
      const LeafId right = order_.split(request);
      if (request.left != nullptr) builder_.build(order_.rows_in_bag(request.leaf), *request.left);
      if (request.right != nullptr) builder_.build(order_.rows_in_bag(right), *request.right);
    }
  }

  std::span<const LeafId> finish_tree() override { return order_.leaf_of_each_row(); }

 private:
  Buffer<IntegerGradient> gradients_;
  RowOrder order_;
  HistogramBuilder builder_;
};

}  // namespace silvic::cpu
