// Sends all rows down a tree of up to 256 leaves without moving them.
//
// A block of rows has a byte for each row's leaf, and every split is tried on the whole block with
// vector instructions. For a small tree that is several times quicker than partitioning.
#pragma once

#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"

namespace silvic::cpu {

inline constexpr std::size_t kByteLeaves = 256;

// Split k's right child is leaf k + 1.
struct PastSplit {
  LeafId leaf = 0;
  std::size_t feature = 0;
  std::vector<std::uint8_t> goes_left;
};

// Estimates the cost of routing one row this way. The unit is the time that one partition takes for
// a row. It is infinite if the tree is too large.
double byte_routing_cost(const Layout& layout, std::span<const PastSplit> splits);

void route_by_bytes(const Dataset& data, std::span<const PastSplit> splits,
                    std::span<std::uint8_t> out, Threads threads);

}  // namespace silvic::cpu
