// One leaf's integer sums of gradients, Hessians and rows, for every bin of every feature.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/sparse_sums.hpp"

namespace silvic {

class Histogram {
 public:
  Histogram(const Layout& layout, bool unit_hessian)
      : n_bins_(layout.first_sparse_bin()), planes_(n_bins_ * (unit_hessian ? 2 : 3)) {}

  // With the sparse features in their largest form.
  static std::size_t bytes(const Layout& layout) { return layout.n_bins * sizeof(Sums); }

  // From the first bin of a feature that isn't sparse.
  BinSums at(std::size_t offset) {
    std::int64_t* first = planes_.data() + offset;
    return {first, first + planes_.size() - n_bins_, first + n_bins_};
  }

  // Those features in one array, for summing over shards.
  std::span<std::int64_t> flat() { return planes_.span(); }

  SparseSums sparse;

 private:
  std::size_t n_bins_;
  Buffer<std::int64_t> planes_;
};

}  // namespace silvic
