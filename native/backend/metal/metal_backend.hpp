// The back end for Apple GPUs.
//
// Dense groups' histograms and partitions run on the GPU, with one wait a split. Small leaves and
// the other kinds of storage stay with the CPU's code, which works on the same row order. So
// do the partitions that no histogram would check: those of final leaves.
#pragma once

#include <string>
#include <vector>

#include "backend/cpu/histogram_builder.hpp"
#include "backend/metal/histogram_launcher.hpp"

namespace silvic::metal {

// None of them changes a result.
struct Options {
  // The path of a library to use in place of Apple's.
  std::string stand_in;
  // A leaf with fewer dense values is split on the CPU, in less time than a round trip takes.
  std::size_t cpu_cutoff = std::size_t{1} << 20;
  std::size_t slice_rows = std::size_t{1} << 20;
};

// Throws DeviceError, after which it must not be used again.
class MetalBackend final : public Backend {
 public:
  MetalBackend(const Dataset& data, Threads threads, const Options& options);

  std::span<IntegerGradient> gradients() override { return gradients_.span(); }
  void start_tree(const TreeSetup& setup, Histogram& root) override;
  void split(std::span<const SplitRequest> requests) override;
  RowLeaves finish_tree() override;
  void verify(Histogram& histogram, Sums totals) const override;
  bool has_used_gpu() const override { return has_used_gpu_; }

  const std::string& device_name() const { return gpu_.name(); }

 private:
  // Returns the sums over the bag.
  Sums upload_gradients(std::span<const std::uint8_t> in_bag);
  void split_on_cpu(const SplitRequest& request);
  void split_on_gpu(const SplitRequest& request);
  void launch_partition(Submission& submission, const SplitRequest& request, std::size_t s) const;
  std::vector<std::size_t> count_moved_left(LeafId leaf) const;
  void launch_histogram(Submission& submission, LeafId leaf, std::uint32_t part,
                        std::size_t child) const;
  void finish_histogram(LeafId leaf, std::size_t child, Histogram& out);

  const Layout& layout_;
  Threads threads_;
  std::size_t cpu_cutoff_;
  Gpu gpu_;
  ResidentData resident_;
  HistogramLauncher launcher_;
  Buffer<IntegerGradient> gradients_;
  Buffer<LeafId> leaf_of_row_;
  cpu::RowOrder order_;
  cpu::HistogramBuilder all_on_cpu_;
  cpu::HistogramBuilder rest_on_cpu_;  // the features that aren't dense
  std::vector<std::size_t> dense_features_;
  bool has_used_gpu_ = false;
};

}  // namespace silvic::metal
