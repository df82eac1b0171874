// What the stand-ins for Apple's libraries and for NVIDIA's driver share: the objects that they
// have handed out, their settings, and their records.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

using Word = std::uint64_t;

// What would crash, or do something undefined, on a real system.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void rule(bool holds, const char* broken) {
  if (!holds) throw Violation(broken);
}

// Makes one call at a time. A violation is recorded, and the result is then `otherwise`.
Word recording_violations(const std::function<Word()>& call, Word otherwise = 0);

// Objects are known by numbers that are never reused, so any use of a freed one is noticed.
struct Object {
  virtual ~Object() = default;
  virtual void on_last_release() {}
};

// Objective-C's classes are numbered below objects.
inline constexpr Word kFirstObject = 16;

// The caller owns one reference.
Word owned(std::shared_ptr<Object> object);
void retain(Word id);
void release(Word id);
std::shared_ptr<Object> find_object(Word id);

template <class Kind>
std::shared_ptr<Kind> find(Word id) {
  auto object = std::dynamic_pointer_cast<Kind>(find_object(id));
  rule(object != nullptr, "an argument has the wrong class");
  return object;
}

// From the environment, as STAND_IN_<name>, so that child processes share them.
std::string setting(const std::string& name);
Word setting(const std::string& name, Word otherwise);
// The compiled kernels that the setting KERNELS names.
void* load_kernels();
// Returns how many there have been.
Word count(std::string_view event, Word n = 1);
// Counts an event. True for the one that the settings FAIL and FAIL_AT name.
bool fails(std::string_view event);
// Ends the process if it is told to, as a faulty driver may.
void crash_if_told();
