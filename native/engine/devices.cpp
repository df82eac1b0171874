#include "engine/devices.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "backend/metal/metal.hpp"
#include "engine/cuda/cuda.hpp"
#include "engine/host_engine.hpp"
#include "numeric/require.hpp"

namespace silvic {

std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads, const GpuOptions* gpu) {
  if (gpu == nullptr) return std::make_unique<cpu::CpuBackend>(data, threads);
  require(gpu->device == "metal", "the device is unknown");
  return metal::make_backend(data, threads, *gpu);
}

std::unique_ptr<Engine> make_engine(const Dataset& data, Objective& objective,
                                    const TreeParams& params, const Context& context,
                                    const GpuOptions* gpu) {
  if (gpu != nullptr && gpu->device == "cuda")
    return cuda::make_engine(data, objective, params, context, *gpu);
  // Threads that little data can't keep busy are never started.
  const Context own{context.threads.for_work(data.n_rows() * (data.layout().features.size() + 1)),
                    context.shards};
  return std::make_unique<HostEngine>(data, objective, params, make_backend(data, own.threads, gpu),
                                      own);
}

}  // namespace silvic
