#include "numeric/buffer.hpp"

#include <cstring>
#include <new>

#include "platform/platform.hpp"

namespace silvic {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr std::size_t kMappedBytes = std::size_t{1} << 20;

}  // namespace

void ReleaseMemory::operator()(void* memory) const noexcept {
  if (bytes >= kMappedBytes) {
    platform::unmap_pages(memory, bytes);
  } else {
    ::operator delete(memory, kCacheLine);
  }
}

Memory allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  if (bytes >= kMappedBytes) return {platform::map_pages(bytes), {bytes}};
  return {std::memset(::operator new(bytes, kCacheLine), 0, bytes), {bytes}};
}

}  // namespace silvic
