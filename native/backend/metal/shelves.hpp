// The dense groups' bins, in as few shared buffers as the device's limit allows.
#pragma once

#include <array>
#include <vector>

#include "backend/metal/gpu.hpp"
#include "data/dataset.hpp"
#include "metal/jobs.h"

namespace silvic::metal {

struct Shelves {
  Shelves(const Gpu& gpu, const Dataset& data, std::size_t shelf_bytes, Threads threads);

  // The kernels always take kMaxShelves buffers. Unused places repeat the first buffer.
  std::array<const SharedBuffer*, kMaxShelves> bound() const;

  std::vector<GroupWords> words;  // of each dense group
  Shelving shelving{};
  std::vector<SharedBuffer> buffers;
};

}  // namespace silvic::metal
