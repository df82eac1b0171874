// What the rest of the core knows of CUDA. A build without it compiles only absent.cpp here.
#pragma once

#include <memory>

#include "learner/engine.hpp"

namespace silvic::cuda {

inline constexpr const char* kNoKernels =
    "this build has no CUDA kernels; on Linux, install from source with nvcc on the PATH";

// The engine keeps references to the data, the objective and the context's collective.
std::unique_ptr<Engine> make_engine(const Dataset& data, Objective& objective,
                                    const TreeParams& params, const Context& context,
                                    const GpuOptions& options);

}  // namespace silvic::cuda
