#include "engine/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/cuda/image.hpp"

namespace silvic::cuda {

template <class Function, class... Args>
api::Result Gpu::call(Function function, Args... args) const {
  if (const api::Result pushed = driver_.cuCtxPushCurrent_v2(context_)) return pushed;
  const api::Result result = function(args...);
  api::Handle popped = nullptr;
  driver_.cuCtxPopCurrent_v2(&popped);
  return result;
}

template <class Free>
Owner Gpu::own(void* object, Free free) const {
  return {object, [this, free, stream = stream_ ? stream_.get() : object](void* done) {
            call(driver_.cuStreamSynchronize, stream);
            call(free, done);
          }};
}

Gpu::Gpu(const std::string& stand_in) : driver_(stand_in) {
  int device = 0;
  driver_.check(driver_.cuDeviceGet(&device, 0), "find a GPU");
  std::array<char, 256> name{};
  driver_.check(driver_.cuDeviceGetName(name.data(), name.size() - 1, device), "name the GPU");
  facts_.name = name.data();
  const auto attribute = [&](int which) {
    int value = 0;
    driver_.check(driver_.cuDeviceGetAttribute(&value, which, device), "describe the GPU");
    return value;
  };
  n_processors_ = attribute(api::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const std::array capability{attribute(api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                              attribute(api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
  if (capability < std::array{7, 5})
    throw DeviceError("the " + facts_.name + " is too old: it lacks compute capability 7.5");

  // All libraries in a process share this context. It is never released, since making it again
  // takes longer than many a fit.
  driver_.check(driver_.cuDevicePrimaryCtxRetain(&context_, device), "open the GPU");
  api::Handle made = nullptr;
  driver_.check(call(driver_.cuStreamCreate, &made, api::CU_STREAM_NON_BLOCKING), "open a stream");
  stream_ = own(made, driver_.cuStreamDestroy_v2);
  driver_.check(call(driver_.cuModuleLoadData, &made, kImage), "load the kernels");
  module_ = own(made, driver_.cuModuleUnload);
  driver_.check(call(driver_.cuMemAllocHost_v2, &made, kStagingBytes), "pin memory for copies");
  staging_ = own(made, driver_.cuMemFreeHost);
}

std::size_t Gpu::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  driver_.check(call(driver_.cuMemGetInfo_v2, &free, &total), "ask for the free memory");
  return free;
}

Owner Gpu::allocate(std::size_t bytes) const {
  api::Address address = 0;
  // The driver has no empty allocations.
  const api::Result result = call(driver_.cuMemAlloc_v2, &address, std::max<std::size_t>(bytes, 1));
  driver_.check(result, "allocate " + std::to_string(bytes) + " bytes on the GPU");
  return own(std::bit_cast<void*>(address), [this](void* done) {
    return driver_.cuMemFree_v2(std::bit_cast<api::Address>(done));
  });
}

void Gpu::clear(api::Address to, std::size_t bytes) const {
  if (bytes == 0) return;
  driver_.check(call(driver_.cuMemsetD8Async, to, 0, bytes, stream_.get()), "clear memory");
}

void Gpu::wait(const char* what) const {
  driver_.check(call(driver_.cuStreamSynchronize, stream_.get()), what);
  n_staged_ = 0;
}

// The driver may read an asynchronous copy's source at any time until the next wait.
void Gpu::upload(api::Address to, std::span<const std::byte> from) const {
  for (std::size_t done = 0; done < from.size();) {
    if (n_staged_ == kStagingBytes) wait("copy to the GPU");
    const auto part = from.subspan(done, std::min(from.size() - done, kStagingBytes - n_staged_));
    std::byte* staged = static_cast<std::byte*>(staging_.get()) + n_staged_;
    std::ranges::copy(part, staged);
    driver_.check(call(driver_.cuMemcpyHtoDAsync_v2, to + done, staged, part.size(), stream_.get()),
                  "copy to the GPU");
    n_staged_ += part.size();
    done += part.size();
  }
}

void Gpu::download(std::span<std::byte> to, api::Address from) const {
  if (to.empty()) return;
  driver_.check(call(driver_.cuMemcpyDtoHAsync_v2, to.data(), from, to.size(), stream_.get()),
                "get results from the GPU");
  wait("get results from the GPU");
}

Gpu::Kernel Gpu::find(const char* name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const std::string what = std::string("prepare the kernel ") + name;
  Kernel kernel;
  driver_.check(call(driver_.cuModuleGetFunction, &kernel.function, module_.get(), name), what);
  driver_.check(call(driver_.cuFuncGetAttribute, &kernel.most_threads,
                     api::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel.function),
                what);
  driver_.check(call(driver_.cuFuncSetAttribute, kernel.function,
                     api::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kMostSharedBytes),
                what);
  return kernels_[name] = kernel;
}

void Gpu::launch(const char* name, void* job, unsigned n_threads, Grid grid) {
  const Kernel kernel = find(name);
  // No GPU runs more than this many threads on each of its processors.
  const std::size_t most_blocks = std::size_t{2048} / n_threads * n_processors_;
  n_threads = std::min<unsigned>(n_threads, kernel.most_threads);
  const std::size_t n_blocks =
      grid.n_blocks + std::min(blocks_for(grid.n_items, n_threads), most_blocks);
  if (n_blocks == 0) return;
  const api::Result result = call(driver_.cuLaunchKernel, kernel.function, n_blocks, 1, 1,
                                  n_threads, 1, 1, grid.shared_bytes, stream_.get(), &job, nullptr);
  if (result != 0) driver_.check(result, std::string("launch the kernel ") + name);
}

}  // namespace silvic::cuda
