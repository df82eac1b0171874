// The first GPU that the driver shows, with the kernels loaded and one stream of work.
//
// Work runs in the order in which it is given, and only `download` and a large `upload` wait for
// it. Any thread may call, one at a time, and its own CUDA context is left as it was.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "cuda/row_jobs.hpp"
#include "engine/cuda/driver.hpp"

namespace silvic::cuda {

// Frees what the driver has handed out.
using Owner = std::unique_ptr<void, std::function<void(void*)>>;

// A kernel that walks over `n_items` gets as many blocks as keep the GPU busy.
struct Grid {
  std::size_t n_blocks = 0;
  std::size_t n_items = 0;
  std::size_t shared_bytes = kThreads * kTallies * sizeof(std::int64_t);
};

// Must outlive its memory. Everything here throws DeviceError on failure.
class Gpu {
 public:
  // What every GPU from compute capability 7.5 on gives a block.
  static constexpr std::size_t kMostSharedBytes = 64 << 10;

  explicit Gpu(const std::string& stand_in);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const GpuFacts& facts() const { return facts_; }
  std::size_t free_bytes() const;

  // Its contents are undefined.
  Owner allocate(std::size_t bytes) const;
  void clear(api::Address to, std::size_t bytes) const;
  // The host's memory may be used again as soon as this returns.
  void upload(api::Address to, std::span<const std::byte> from) const;
  void download(std::span<std::byte> to, api::Address from) const;

  template <class Job>
  void launch(Job job, Grid grid) {
    unsigned n_threads = kThreads;
    if constexpr (requires { Job::kThreads; }) n_threads = Job::kThreads;
    launch(Job::kKernel, &job, n_threads, grid);
  }

 private:
  static constexpr std::size_t kStagingBytes = 1 << 20;

  struct Kernel {
    api::Handle function = nullptr;
    int most_threads = 0;
  };

  // Calls one of the driver's functions in our context.
  template <class Function, class... Args>
  api::Result call(Function function, Args... args) const;
  // Waits for the work before it frees the object, and ignores errors.
  template <class Free>
  Owner own(void* object, Free free) const;
  void wait(const char* what) const;
  Kernel find(const char* name);
  void launch(const char* name, void* job, unsigned n_threads, Grid grid);

  Driver driver_;
  GpuFacts facts_;
  int n_processors_ = 0;
  api::Handle context_ = nullptr;
  Owner stream_;
  Owner module_;
  Owner staging_;                     // pinned memory, through which all uploads go
  mutable std::size_t n_staged_ = 0;  // its bytes that the stream may still have to read
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace silvic::cuda
