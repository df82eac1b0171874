#include "numeric/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace silvic {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kMappedBytes = std::size_t{1} << 20;

void* map_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // A leaf's rows are scattered, and with small pages most of them would miss the TLB.
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace

void ReleaseMemory::operator()(void* memory) const noexcept {
  if (bytes >= kMappedBytes) {
    munmap(memory, bytes);
  } else {
    std::free(memory);
  }
}

Memory allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  if (bytes >= kMappedBytes) return {map_pages(bytes), {bytes}};
  void* memory = nullptr;
  if (posix_memalign(&memory, kCacheLine, bytes) != 0) throw std::bad_alloc();
  std::memset(memory, 0, bytes);
  return {memory, {bytes}};
}

}  // namespace silvic
