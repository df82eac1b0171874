// A short comparison of the GPU with the CPU, to run before the GPU is trusted with a fit.
#pragma once

#include <string>

#include "backend/metal/metal_backend.hpp"

namespace silvic::metal {

// Returns the device's name, or throws DeviceError.
std::string self_test(Options options);

}  // namespace silvic::metal
