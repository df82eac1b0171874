// A fixed-size, zero-filled array for data that grows with the rows or the bins.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace silvic {

struct ReleaseMemory {
  std::size_t bytes = 0;
  void operator()(void* memory) const noexcept;
};
using Memory = std::unique_ptr<void, ReleaseMemory>;

// Zero-filled and aligned to a cache line. Large blocks come straight from the system, so they take
// no physical memory until touched, and go back to it when released. Throws std::bad_alloc.
Memory allocate(std::size_t bytes);

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : memory_(allocate(size * sizeof(T))) {}

  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes / sizeof(T) : 0; }
  bool empty() const { return !memory_; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  std::span<T> span() { return {data(), size()}; }
  std::span<const T> span() const { return {data(), size()}; }

 private:
  Memory memory_;
};

}  // namespace silvic
