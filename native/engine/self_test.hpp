// A few small fits on a GPU and on the CPU, to compare before the GPU is trusted with a user's.
#pragma once

#include "backend/gpu.hpp"

namespace silvic {

// Throws DeviceError unless the models and their scores are the same.
GpuFacts self_test(GpuOptions options);

}  // namespace silvic
