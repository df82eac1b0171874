// Makes the engine or the back end for a device: the CPU if `gpu` is null.
#pragma once

#include <memory>

#include "learner/engine.hpp"

namespace silvic {

// For the CPU or Metal. CUDA has a whole engine instead.
std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads, const GpuOptions* gpu);
std::unique_ptr<Engine> make_engine(const Dataset& data, Objective& objective,
                                    const TreeParams& params, const Context& context,
                                    const GpuOptions* gpu);

}  // namespace silvic
