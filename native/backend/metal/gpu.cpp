#include "backend/metal/gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backend/metal/source.hpp"

namespace silvic::metal {
namespace {

constexpr std::array kKernelNames{"add_blocks", "partition_rows", "copy_rows"};
// One threadgroup of add_blocks takes all of a GPU core's memory, so no other runs beside it. It
// needs as many threads as possible to keep that core busy.
constexpr std::array<Uint, 3> kWantedThreads{1024, 256, 256};

bool validates_shaders() {
  const char* setting = std::getenv("MTL_SHADER_VALIDATION");  // NOLINT(concurrency-mt-unsafe)
  return setting != nullptr && *setting != '0';
}

}  // namespace

Gpu::Gpu(const std::string& stand_in) : runtime_(stand_in) {
  const AutoreleasePool pool = runtime_.pool();
  device_ = runtime_.default_device();
  facts_ = {runtime_.text(runtime_.send(device_.get(), api::kName)),
            runtime_.send(device_.get(), api::kHasUnifiedMemory)};
  queue_ = runtime_.own(runtime_.send(device_.get(), api::kNewCommandQueue), "create a queue");
  compile();

  max_buffer_bytes_ = runtime_.send(device_.get(), api::kMaxBufferLength);
  working_set_bytes_ = runtime_.send(device_.get(), api::kRecommendedMaxWorkingSetSize);
  Uint memory = runtime_.send(device_.get(), api::kMaxThreadgroupMemoryLength);
  memory -= std::min(memory,
                     runtime_.send(pipelines_[0].state.get(), api::kStaticThreadgroupMemoryLength));
  // Shader validation can double the memory that a kernel takes.
  if (validates_shaders()) memory /= 2;
  max_cells_ = std::min<std::size_t>(memory / 16 * 2, 4096);
  if (max_cells_ < 256) throw DeviceError("the GPU has too little threadgroup memory");
}

// On an Intel Mac, a pipeline may offer more threads than its device allows.
Uint Gpu::max_threads() const {
#ifdef __x86_64__
  return runtime_.send(device_.get(), api::kMaxThreadsPerThreadgroup).width;
#else
  return kWantedThreads[0];
#endif
}

void Gpu::compile() {
  const Object options = runtime_.create("MTLCompileOptions");
  runtime_.send(options.get(), api::kSetLanguageVersion, api::kLanguageVersion2_3);
  Id error = nullptr;
  Id made = runtime_.send(device_.get(), api::kNewLibrary, runtime_.string(kSource), options.get(),
                          &error);
  const Object library = runtime_.own(made, "compile the kernels", error);
  for (std::size_t k = 0; k < pipelines_.size(); ++k) {
    const std::string what = std::string("prepare the kernel ") + kKernelNames[k];
    const Object function = runtime_.own(
        runtime_.send(library.get(), api::kNewFunction, runtime_.string(kKernelNames[k])), what);
    error = nullptr;
    made = runtime_.send(device_.get(), api::kNewPipeline, function.get(), &error);
    pipelines_[k].state = runtime_.own(made, what, error);
    // A dispatch with more threads than this would be skipped without an error.
    pipelines_[k].n_threads =
        std::min({kWantedThreads[k], max_threads(), runtime_.send(made, api::kMaxTotalThreads)});
    if (pipelines_[k].n_threads == 0) throw DeviceError("could not " + what);
  }
  // partition_rows and copy_rows are launched on the same grid, so they need the same size.
  pipelines_[1].n_threads = pipelines_[2].n_threads =
      std::min(pipelines_[1].n_threads, pipelines_[2].n_threads);
}

SharedBuffer Gpu::allocate(std::size_t bytes) const {
  const AutoreleasePool pool = runtime_.pool();
  // Metal has no empty buffers.
  const Uint length = std::max<Uint>(bytes, 16);
  Id made = length > max_buffer_bytes_ ? nullptr
                                       : runtime_.send(device_.get(), api::kNewBuffer, length,
                                                       api::kResourceStorageModeShared);
  Object buffer = runtime_.own(made, "allocate " + std::to_string(length) + " bytes on the GPU");
  auto* contents = static_cast<std::byte*>(runtime_.send(made, api::kContents));
  if (contents == nullptr) throw DeviceError("the CPU cannot address a shared buffer");
  return {std::move(buffer), {contents, bytes}};
}

Submission::~Submission() {
  // Metal aborts if an encoder is released while it is open.
  if (encoder_ != nullptr) gpu_.runtime_.send(encoder_, api::kEndEncoding);
  for (Id commands : committed_) gpu_.runtime_.send(commands, api::kWaitUntilCompleted);
}

void Submission::encode(const Launch& launch, std::span<const std::byte> job,
                        std::span<const SharedBuffer* const> buffers) {
  const Runtime& runtime = gpu_.runtime_;
  const Gpu::Pipeline& pipeline = gpu_.pipeline(launch.kernel);
  if (launch.n_groups == 0) return;
  if (encoder_ == nullptr) {
    commands_ = runtime.send(gpu_.queue_.get(), api::kCommandBuffer);
    if (commands_ != nullptr) encoder_ = runtime.send(commands_, api::kComputeCommandEncoder);
    if (encoder_ == nullptr) throw DeviceError("could not create a command buffer");
  }
  runtime.send(encoder_, api::kSetPipeline, pipeline.state.get());
  runtime.send(encoder_, api::kSetBytes, job.data(), job.size(), 0);
  Uint index = 1;
  for (const SharedBuffer* buffer : buffers) {
    runtime.send(encoder_, api::kSetBuffer, buffer->object.get(), 0, index++);
  }
  if (launch.threadgroup_bytes > 0) {
    const Uint length = (launch.threadgroup_bytes + 15) / 16 * 16;
    runtime.send(encoder_, api::kSetThreadgroupMemoryLength, length, 0);
  }
  runtime.send(encoder_, api::kDispatchThreadgroups, {launch.n_groups}, {pipeline.n_threads});
}

void Submission::commit() {
  if (encoder_ == nullptr) return;
  committed_.push_back(commands_);
  gpu_.runtime_.send(std::exchange(encoder_, nullptr), api::kEndEncoding);
  gpu_.runtime_.send(commands_, api::kCommit);
}

void Submission::wait() {
  const Runtime& runtime = gpu_.runtime_;
  commit();
  // Waits for the last command buffer first, since the others have ended by then too.
  for (; !committed_.empty(); committed_.pop_back()) {
    Id commands = committed_.back();
    if (runtime.send(commands, api::kStatus) == api::kCommandBufferStatusCompleted) continue;
    runtime.send(commands, api::kWaitUntilCompleted);
    if (runtime.send(commands, api::kStatus) != api::kCommandBufferStatusCompleted) {
      throw DeviceError("a command buffer failed" +
                        runtime.describe(runtime.send(commands, api::kError)));
    }
  }
}

}  // namespace silvic::metal
