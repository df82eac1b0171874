// The host's side of metal/histogram.metal: cuts one tree's dense features into jobs, launches
// them, and reads their sums.
#pragma once

#include <span>
#include <vector>

#include "backend/metal/resident_data.hpp"
#include "metal/jobs.h"

namespace silvic::metal {

class HistogramLauncher {
 public:
  HistogramLauncher(const Layout& layout, const ResidentData& resident, std::size_t max_cells)
      : layout_(layout), resident_(resident), max_cells_(max_cells) {}

  // `features` are all dense, and ordered by their offsets.
  void start_tree(Precision precision, std::span<const std::size_t> features);
  // Adds a part of one slice's range to the sums of `child`, which is 0 or 1.
  void launch(Submission& submission, const ResidentData::Slice& slice, cpu::RowOrder::Range range,
              std::uint32_t part, std::size_t child) const;
  // After the wait. Leaves the child's sums zero.
  void read(std::size_t child, Histogram& out) const;

 private:
  // Features of one group whose cells fit one threadgroup's memory.
  struct Pass {
    std::size_t group;
    std::vector<const Feature*> features;
    HistogramJob job;
  };

  const Layout& layout_;
  const ResidentData& resident_;
  std::size_t max_cells_;
  std::vector<Pass> passes_;
};

}  // namespace silvic::metal
