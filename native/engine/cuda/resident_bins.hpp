// A data set's bins on the GPU, and where each feature's cells lie in a histogram there.
//
// Every value is stored, also those of features that the host keeps sparse.
#pragma once

#include <vector>

#include "cuda/leaf_jobs.hpp"
#include "engine/cuda/array.hpp"

namespace silvic::cuda {

class ResidentBins {
 public:
  ResidentBins(const Gpu& gpu, const Dataset& data, Threads threads);

  struct Place {
    Column column;
    std::size_t first_cell = 0;
    std::size_t stride = 0;
  };

  // By position in Layout::features.
  const Place& place(std::size_t feature) const { return places_[feature]; }
  Remote<const Column> columns() const { return columns_.get(); }
  Remote<const Strip> strips() const { return strips_.get(); }
  std::size_t n_strips() const { return memory_.size(); }
  std::size_t n_cells() const { return n_cells_; }
  // Of a strip that isn't wide.
  std::size_t most_bins() const { return most_bins_; }

 private:
  Strip add_strip(const Gpu& gpu, const Layout& layout, std::span<const std::size_t> features,
                  std::span<const std::uint8_t> bytes);

  std::vector<Array<std::uint8_t>> memory_;  // by strip
  std::vector<Place> places_;
  Array<Column> columns_;
  Array<Strip> strips_;
  std::size_t n_cells_ = 0;
  std::size_t most_bins_ = 0;
};

}  // namespace silvic::cuda
