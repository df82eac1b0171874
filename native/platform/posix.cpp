#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include <clocale>
#include <new>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "platform/platform.hpp"

namespace silvic::platform {

void* map_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // A leaf's rows are scattered, and with small pages most of them would miss the TLB.
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void unmap_pages(void* memory, std::size_t bytes) noexcept { munmap(memory, bytes); }

bool call_after_fork(void (*handler)()) noexcept {
  return pthread_atfork(nullptr, nullptr, handler) == 0;
}

void* open_library(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_LOCAL); }
void* find_function(void* library, const char* name) { return dlsym(library, name); }

struct DecimalPoint::Before {
  locale_t locale;
};

DecimalPoint::DecimalPoint() : before_(std::make_unique<Before>()) {
  static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
  before_->locale = uselocale(plain);
}

DecimalPoint::~DecimalPoint() { uselocale(before_->locale); }

}  // namespace silvic::platform
