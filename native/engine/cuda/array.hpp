// Typed memory on the GPU.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/cuda/gpu.hpp"

namespace silvic::cuda {

// An array that grows when more room is requested. Growing discards its contents.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Array(const Gpu& gpu) : gpu_(&gpu) {}

  // Null until it has been given room.
  Remote<T> get() const { return Remote<T>(std::bit_cast<std::uint64_t>(memory_.get())); }

  Remote<T> reserve(std::size_t n) {
    if (memory_ && n <= capacity_) return get();
    memory_.reset();
    capacity_ = std::max(n, 2 * capacity_);
    memory_ = gpu_->allocate(capacity_ * sizeof(T));
    return get();
  }

  Remote<T> zeros(std::size_t n) {
    gpu_->clear(reserve(n).address(), n * sizeof(T));
    return get();
  }

  Remote<T> assign(std::span<const T> values) {
    gpu_->upload(reserve(values.size()).address(), std::as_bytes(values));
    return get();
  }

  // Both wait for all work so far.
  void read(std::span<T> out, std::size_t first = 0) const {
    gpu_->download(std::as_writable_bytes(out), (get() + first).address());
  }
  std::vector<T> read(std::size_t n) const {
    std::vector<T> values(n);
    read(values);
    return values;
  }

 private:
  const Gpu* gpu_;
  Owner memory_;
  std::size_t capacity_ = 0;
};

}  // namespace silvic::cuda
