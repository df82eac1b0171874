// All that the core asks of the operating system beyond standard C++, apart from Metal. The build
// compiles either posix.cpp or windows.cpp.
#pragma once

#include <cstddef>
#include <memory>

namespace silvic::platform {

// Zero-filled pages straight from the system. Throws std::bad_alloc.
void* map_pages(std::size_t bytes);
void unmap_pages(void* memory, std::size_t bytes) noexcept;

// Has `handler` called in the child of every later fork. Returns false if there are no forks.
bool call_after_fork(void (*handler)()) noexcept;

// Both return null if there is no such thing. A library is never closed.
void* open_library(const char* name);
void* find_function(void* library, const char* name);

// Gives this thread's strtod and snprintf a decimal point while it lives, whatever the user's
// locale. std::from_chars would need none, but Apple's library lacks it for doubles.
class DecimalPoint {
 public:
  DecimalPoint();
  DecimalPoint(const DecimalPoint&) = delete;
  DecimalPoint& operator=(const DecimalPoint&) = delete;
  ~DecimalPoint();

 private:
  struct Before;
  std::unique_ptr<Before> before_;
};

}  // namespace silvic::platform
