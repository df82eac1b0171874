#include "backend/metal/runtime.hpp"

#include <unistd.h>

#include "backend/metal/metal.hpp"
#include "platform/platform.hpp"

namespace silvic::metal {
namespace {

constexpr const char* kSystem = "/usr/lib/libSystem.B.dylib";
constexpr const char* kObjectiveC = "/usr/lib/libobjc.A.dylib";
constexpr const char* kMetal = "/System/Library/Frameworks/Metal.framework/Metal";
constexpr const char* kCoreGraphics =
    "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics";

template <class Pointer>
void look_up(void* library, const char* name, Pointer& out) {
  out = reinterpret_cast<Pointer>(platform::find_function(library, name));
  if (out == nullptr) throw DeviceError(std::string("the system lacks the function ") + name);
}

void* open(const char* path, const std::string& stand_in) {
  return platform::open_library(stand_in.empty() ? path : stand_in.c_str());
}

}  // namespace

bool is_forked(const std::string& stand_in) {
  void* system = open(kSystem, stand_in);
  if (system == nullptr) return false;
  int (*describe)(int, int, std::uint64_t, void*, int) = nullptr;
  look_up(system, "proc_pidinfo", describe);
  ProcessInfo own;
  return describe(getpid(), ProcessInfo::kShortInfo, 0, &own, sizeof(own)) == sizeof(own) &&
         (own.flags & ProcessInfo::kHasCalledExec) == 0;
}

void Release::operator()(Id object) const noexcept { runtime->send(object, api::kRelease); }

Runtime::Runtime(const std::string& stand_in) {
  void* objective_c = open(kObjectiveC, stand_in);
  void* metal = open(kMetal, stand_in);
  if (objective_c == nullptr || metal == nullptr) throw NoDeviceError("this system has no Metal");
  // The default device is only found once this is loaded.
  open(kCoreGraphics, stand_in);
  look_up(objective_c, "objc_msgSend", send_);
#ifdef __x86_64__
  look_up(objective_c, "objc_msgSend_stret", send_for_size_);
#endif
  look_up(objective_c, "sel_registerName", selector_);
  look_up(objective_c, "objc_getClass", class_);
  look_up(objective_c, "objc_autoreleasePoolPush", push_pool_);
  look_up(objective_c, "objc_autoreleasePoolPop", pop_pool_);
  look_up(metal, "MTLCreateSystemDefaultDevice", create_default_device_);
  look_up(metal, "MTLCopyAllDevices", copy_all_devices_);
}

Object Runtime::own(Id object, const std::string& what, Id error) const {
  if (object == nullptr) throw DeviceError("could not " + what + describe(error));
  return {object, {this}};
}

Object Runtime::default_device() const {
  if (Id device = create_default_device_()) return {device, {this}};
  const Object all(copy_all_devices_(), {this});
  if (!all || send(all.get(), api::kCount) == 0) throw NoDeviceError("Metal finds no GPU");
  return {send(send(all.get(), api::kObjectAtIndex, 0), api::kRetain), {this}};
}

Id Runtime::class_named(const char* name) const {
  Id found = class_(name);
  if (found == nullptr) throw DeviceError(std::string("the system lacks the class ") + name);
  return found;
}

Object Runtime::create(const char* class_name) const {
  return own(send(send(class_named(class_name), api::kAlloc), api::kInit),
             std::string("create ") + class_name);
}

Id Runtime::string(const char* text) const {
  return send(class_named("NSString"), api::kStringWithCString, text, api::kUTF8StringEncoding);
}

std::string Runtime::text(Id string) const {
  const char* characters = string == nullptr ? nullptr : send(string, api::kUtf8String);
  return characters == nullptr ? "" : characters;
}

std::string Runtime::describe(Id error) const {
  return error == nullptr ? "" : ": " + text(send(error, api::kLocalizedDescription));
}

}  // namespace silvic::metal
