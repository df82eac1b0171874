// The searched rows in the order of their leaves, and the histograms that the GPU builds of them.
//
// The host knows each child's size from its parent's histogram, so it never waits to learn one.
#pragma once

#include "engine/cuda/resident_bins.hpp"
#include "engine/histogram_cache.hpp"

namespace silvic::cuda {

// For HistogramCache.
class BinTotals {
 public:
  BinTotals(const Gpu& gpu, std::size_t size) : size_(size), sums_(gpu) {}

  void prepare(Precision /*precision*/, std::size_t /*n_rows*/) { sums_.zeros(size_); }
  static bool is_listed() { return false; }
  Remote<Sums> get() const { return sums_.get(); }

 private:
  std::size_t size_;
  Array<Sums> sums_;
};

using Child = HistogramCache<BinTotals>::Child;

class ResidentHistograms {
 public:
  ResidentHistograms(Gpu& gpu, const Dataset& data, const ResidentBins& bins,
                     std::size_t wanted_blocks);

  // To be filled before a tree starts.
  Remote<Entry> root_entries() const { return entries_[0].get(); }
  void start_tree(Precision precision, std::size_t n_rows);
  // `children` are the batch's, from HistogramCache::plan.
  void divide(std::span<const Expansion> batch, std::span<const Child> children);
  void build(std::span<const Child> children);

 private:
  // A leaf's children take its place in the other array of entries.
  struct Range {
    std::size_t array = 0;
    std::size_t begin = 0;
    std::size_t size = 0;
  };

  Remote<Entry> entries_of(Range range) const { return entries_[range.array].get() + range.begin; }

  Gpu& gpu_;
  const Layout& layout_;
  const ResidentBins& bins_;
  std::size_t wanted_blocks_;
  std::array<Array<Entry>, 2> entries_;
  Array<Partition> partitions_;
  Array<std::uint8_t> sides_;
  Array<Build> builds_;
  CellFormat format_;
  std::vector<Range> ranges_;  // by leaf
};

}  // namespace silvic::cuda
