// What stays in shared buffers for a whole fit.
//
// The rows are cut into slices with buffers of their own, so that none exceeds the device's limit
// and 32-bit indices suffice.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/cpu/row_order.hpp"
#include "backend/metal/gpu.hpp"

namespace silvic::metal {

struct ResidentData {
  struct Slice {
    std::size_t first_row = 0;
    std::size_t n_rows = 0;
    std::vector<SharedBuffer> bins;  // by group; only dense ones have any
    SharedBuffer gradients;
    SharedBuffer order;
    SharedBuffer spare;
    SharedBuffer moved;  // how many rows went left, and how many right
  };

  ResidentData(const Gpu& gpu, const Dataset& data, std::size_t max_slice_rows);

  std::vector<cpu::RowOrder::Slice> order_slices() const;

  std::vector<Slice> slices;
  SharedBuffer partials;  // the blocks of one histogram job
  // By group: for the left child and then the right, each cell's gradient, Hessian and count.
  std::vector<SharedBuffer> sums;
};

}  // namespace silvic::metal
