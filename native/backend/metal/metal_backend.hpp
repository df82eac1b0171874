// The back end for Apple GPUs.
//
// Dense groups' histograms and partitions run on the GPU, with one wait for a batch of leaves.
// Small batches and the other kinds of storage stay with the CPU's code, which works on the same
// row order. The CPU also divides a leaf whose children get no histograms, since only a histogram
// would reveal a mistake by the GPU.
#pragma once

#include <vector>

#include "backend/cpu/histogram_builder.hpp"
#include "backend/metal/histogram_launcher.hpp"

namespace silvic::metal {

// Throws DeviceError, after which it must not be used again.
class MetalBackend final : public Backend {
 public:
  MetalBackend(const Dataset& data, Threads threads, const GpuOptions& options);

  std::span<IntegerGradient> gradients() override { return gradients_.as<IntegerGradient>(); }
  void start_tree(const TreeSetup& setup, Histogram& root) override;
  void split(std::span<const SplitRequest> requests) override;
  RowLeaves finish_tree() override;
  void verify(Histogram& histogram, Sums totals) const override;
  BatchLimits batch_limits(std::size_t n_splits_left) const override {
    return {n_splits_left, most_requests()};
  }
  const GpuFacts* used_gpu() const override { return has_used_gpu_ ? &gpu_.facts() : nullptr; }

 private:
  // That it can serve while waiting for its GPU only once.
  std::size_t most_requests() const { return histograms_.most_leaves(); }
  using Wanted = HistogramLauncher::Wanted;

  bool is_dense(std::size_t feature) const {
    return layout_.groups[layout_.features[feature].group].storage == Storage::dense;
  }
  Sums sum_root();
  void split_batch(std::span<const SplitRequest> requests);
  void run_on_gpu(std::span<const Wanted> wanted);
  void check_order() const;

  const Layout& layout_;
  Threads threads_;
  GpuOptions options_;
  Gpu gpu_;
  Shelves shelves_;
  SharedBuffer gradients_;
  SharedBuffer rows_;
  SharedBuffer spare_;
  cpu::RowOrder order_;
  HistogramLauncher histograms_;
  PartitionLauncher partition_;
  cpu::HistogramBuilder all_on_cpu_;
  cpu::HistogramBuilder rest_on_cpu_;  // the features that aren't dense
  std::vector<std::size_t> dense_features_;
  bool has_used_gpu_ = false;
};

}  // namespace silvic::metal
