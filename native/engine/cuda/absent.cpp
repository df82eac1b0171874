#include "engine/cuda/cuda.hpp"

namespace silvic::cuda {

std::unique_ptr<Engine> make_engine(const Dataset& /*data*/, Objective& /*objective*/,
                                    const TreeParams& /*params*/, const Context& /*context*/,
                                    const GpuOptions& /*options*/) {
  throw NoDeviceError(kNoKernels);
}

}  // namespace silvic::cuda
