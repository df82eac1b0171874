// Adds some of a leaf's rows to the cells of some panels, on one thread.
#pragma once

#include <span>

#include "backend/backend.hpp"
#include "backend/cpu/bundles.hpp"

namespace silvic::cpu {

// Panels of one group, which are built together from one packed copy of the gradients.
struct PanelJob {
  const Dataset& data;
  const IntegerGradient* gradients;
  std::span<const PanelUse> panels;
  const Bundles* bundles;  // null unless the job has all of the group's features
};

// One thread's memory.
struct alignas(128) AccumulatorRoom {
  Buffer<Word> cells;   // all zero between jobs
  Buffer<Word> tables;  // of the bundles; likewise
  Buffer<Word> packed;
  Buffer<std::uint8_t> gathered;
};

// Treats the runs as one list of rows, and writes the sums of those from `begin` up to `end`.
void accumulate(const PanelJob& job, RowRuns runs, std::size_t begin, std::size_t end,
                const Histogram& out, AccumulatorRoom& room);

}  // namespace silvic::cpu
