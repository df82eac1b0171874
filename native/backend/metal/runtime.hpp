// Apple's Objective-C runtime, opened at run time, and owners for its objects.
//
// Nothing links against Apple's libraries, so this code builds on Linux too, where tests put a
// stand-in in their place.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "backend/gpu.hpp"
#include "backend/metal/api.hpp"

namespace silvic::metal {

class Runtime;

struct Release {
  const Runtime* runtime = nullptr;
  void operator()(Id object) const noexcept;
};
// Holds one reference.
using Object = std::unique_ptr<Instance, Release>;

// Objects that methods not named alloc, new or copy return live until the innermost pool ends.
using AutoreleasePool = std::unique_ptr<void, void (*)(void*)>;

class Runtime {
 public:
  // Opens the system's libraries, or else the one at `stand_in`. They are never closed.
  explicit Runtime(const std::string& stand_in);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // On arm64, objc_msgSend must be called with the method's exact type.
  template <class Result, class... Args>
  Result send(Id receiver, Method<Result(Args...)> method,
              std::type_identity_t<Args>... args) const {
    using Typed = Result (*)(Id, void*, Args...);
    void* function = std::is_same_v<Result, Size> ? send_for_size_ : send_;
    return reinterpret_cast<Typed>(function)(receiver, selector_(method.selector), args...);
  }

  // Takes over a reference. For a null object, throws with `what` and the error's text.
  Object own(Id object, const std::string& what, Id error = nullptr) const;
  AutoreleasePool pool() const { return {push_pool_(), pop_pool_}; }

  // Call these only while an AutoreleasePool lives.
  Object default_device() const;
  Object create(const char* class_name) const;
  Id string(const char* text) const;
  std::string text(Id string) const;
  std::string describe(Id error) const;

 private:
  Id class_named(const char* name) const;

  void* send_ = nullptr;
  void* send_for_size_ = nullptr;  // x86-64 has another function for a result in memory
  void* (*selector_)(const char*) = nullptr;
  Id (*class_)(const char*) = nullptr;
  void* (*push_pool_)() = nullptr;
  void (*pop_pool_)(void*) = nullptr;
  Id (*create_default_device_)() = nullptr;
  Id (*copy_all_devices_)() = nullptr;
};

}  // namespace silvic::metal
