// A pointer into the GPU's memory. Only kernels can follow it, so the host can't by mistake.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace silvic::cuda {

template <class T>
class Remote {
 public:
  Remote() = default;
  explicit Remote(std::uint64_t address) : pointer_(std::bit_cast<T*>(address)) {}
  template <class Writable, class = std::enable_if_t<std::is_same_v<const Writable, T>>>
  Remote(const Remote<Writable>& other) : Remote(other.address()) {}

  std::uint64_t address() const { return std::bit_cast<std::uint64_t>(pointer_); }
  Remote operator+(std::size_t n) const { return Remote(address() + n * sizeof(T)); }

#ifdef SILVIC_KERNELS
  __device__ T* get() const { return pointer_; }
  __device__ T& operator[](std::size_t i) const { return pointer_[i]; }
#endif

 private:
  T* pointer_ = nullptr;
};

}  // namespace silvic::cuda
