#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <clocale>
#include <new>
#include <string>

#include "platform/platform.hpp"

namespace silvic::platform {

void* map_pages(std::size_t bytes) {
  void* memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void unmap_pages(void* memory, std::size_t /*bytes*/) noexcept {
  VirtualFree(memory, 0, MEM_RELEASE);
}

bool call_after_fork(void (* /*handler*/)()) noexcept { return false; }

void* open_library(const char* name) {
  return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void* find_function(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

struct DecimalPoint::Before {
  std::string name;
  int scope = 0;
};

DecimalPoint::DecimalPoint() : before_(std::make_unique<Before>()) {
  before_->name = std::setlocale(LC_NUMERIC, nullptr);
  before_->scope = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  std::setlocale(LC_NUMERIC, "C");
}

DecimalPoint::~DecimalPoint() {
  std::setlocale(LC_NUMERIC, before_->name.c_str());
  if (before_->scope > 0) _configthreadlocale(before_->scope);
}

}  // namespace silvic::platform
