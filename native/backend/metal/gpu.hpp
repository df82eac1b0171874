// One Metal device with the kernels compiled for it, its buffers, and batches of work for it.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "backend/metal/runtime.hpp"

namespace silvic::metal {

enum class Kernel : std::uint8_t { add_blocks, partition_rows, copy_rows };

// Memory that the CPU and the GPU both address.
struct SharedBuffer {
  Object object;
  std::span<std::byte> bytes;

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

// Must outlive its buffers. Everything here throws DeviceError on failure.
class Gpu {
 public:
  explicit Gpu(const std::string& stand_in);

  const GpuFacts& facts() const { return facts_; }
  std::size_t max_buffer_bytes() const { return max_buffer_bytes_; }
  // With more than this in all buffers, the system may have to page them in and out.
  std::size_t working_set_bytes() const { return working_set_bytes_; }
  // In each threadgroup.
  std::size_t n_threads(Kernel kernel) const { return pipeline(kernel).n_threads; }
  // The 64-bit cells that fit one threadgroup's memory.
  std::size_t max_cells() const { return max_cells_; }
  // Its contents start as zeros.
  SharedBuffer allocate(std::size_t bytes) const;

 private:
  friend class Submission;

  struct Pipeline {
    Object state;
    std::size_t n_threads = 0;
  };

  const Pipeline& pipeline(Kernel kernel) const {
    return pipelines_[static_cast<std::size_t>(kernel)];
  }
  Uint max_threads() const;
  void compile();

  Runtime runtime_;
  Object device_;
  Object queue_;
  std::array<Pipeline, 3> pipelines_;  // by Kernel
  GpuFacts facts_;
  std::size_t max_buffer_bytes_ = 0;
  std::size_t working_set_bytes_ = 0;
  std::size_t max_cells_ = 0;
};

struct Launch {
  Kernel kernel{};
  std::size_t n_groups = 0;
  std::size_t threadgroup_bytes = 0;
};

// Kernels that run in order, and one wait for them all.
class Submission {
 public:
  explicit Submission(const Gpu& gpu) : gpu_(gpu), pool_(gpu.runtime_.pool()) {}
  ~Submission();
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // The job is the kernel's buffer 0, and `buffers` and then `shelves` follow in order.
  template <class Job>
  void dispatch(const Launch& launch, const Job& job,
                std::initializer_list<const SharedBuffer*> buffers,
                std::span<const SharedBuffer* const> shelves = {}) {
    std::vector<const SharedBuffer*> all(buffers);
    all.insert(all.end(), shelves.begin(), shelves.end());
    encode(launch, std::as_bytes(std::span(&job, 1)), all);
  }

  // Starts what has been dispatched. The rest goes into another command buffer.
  void commit();
  void wait();

 private:
  void encode(const Launch& launch, std::span<const std::byte> job,
              std::span<const SharedBuffer* const> buffers);

  const Gpu& gpu_;
  AutoreleasePool pool_;  // owns the objects below
  Id commands_ = nullptr;
  Id encoder_ = nullptr;
  std::vector<Id> committed_;
};

}  // namespace silvic::metal
