// The host's side of cuda/search.cuh: from a batch's histograms on the GPU to its best splits.
#pragma once

#include "engine/cuda/resident_histograms.hpp"

namespace silvic::cuda {

class ResidentSearch {
 public:
  ResidentSearch(Gpu& gpu, const Layout& layout, const ResidentBins& bins);

  void start_tree(const SearchPlan& plan);
  // One split for each child that is searched; it may not exist. Throws unless every feature of
  // every histogram adds up to its node's totals.
  std::vector<Split> find(std::span<const Child> children);

 private:
  void accumulate(std::span<const Child> children);
  SearchFeatures describe(std::span<const Child> children);
  std::vector<Split> pick(const SearchFeatures& search);

  Gpu& gpu_;
  const Layout& layout_;
  const ResidentBins& bins_;
  Array<SearchedFeature> features_;
  Array<Accumulation> accumulations_;
  Array<SearchedNode> nodes_;
  Array<std::uint8_t> is_offered_;
  Array<Level> levels_;
  Array<Cut> cuts_;
  Array<FoundSplit> found_;
  Array<Bin> found_levels_;
  Array<BatchCounts> counts_;

  // The tree under way.
  const SearchPlan* plan_ = nullptr;
  std::size_t levels_per_node_ = 0;
};

}  // namespace silvic::cuda
