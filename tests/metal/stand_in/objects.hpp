// The stand-in's object system: reference counts, autorelease pools, settings and its records.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

using Word = std::uint64_t;

struct Size {
  Word width, height, depth;
};

struct Message {
  std::string_view selector;
  Word a, b, c;          // the first arguments
  Size groups, threads;  // or those of a dispatch
};

// What would crash, or do something undefined, on a Mac. It is recorded, and the result is nil.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void rule(bool holds, const std::string& broken) {
  if (!holds) throw Violation(broken);
}

// Objects are known by numbers that are never reused, so a message to a freed one is noticed.
struct Object {
  virtual ~Object() = default;
  // Empty for a selector that the object doesn't know.
  virtual std::optional<Word> answer(const Message& message) = 0;
  virtual void on_last_release() {}
};

// The caller owns one reference.
Word owned(std::shared_ptr<Object> object);
Word autoreleased(std::shared_ptr<Object> object);
std::shared_ptr<Object> find_object(Word id);

template <class Kind>
std::shared_ptr<Kind> find(Word id) {
  auto object = std::dynamic_pointer_cast<Kind>(find_object(id));
  rule(object != nullptr, "an argument has the wrong class");
  return object;
}

struct String : Object {
  explicit String(std::string value) : text(std::move(value)) {}
  std::optional<Word> answer(const Message& message) override;
  std::string text;
};

struct Error : Object {
  explicit Error(std::string value) : text(std::move(value)) {}
  std::optional<Word> answer(const Message& message) override;
  std::string text;
};

struct CompileOptions : Object {
  std::optional<Word> answer(const Message& message) override;
  Word language_version = 0;
};

// From the environment, as STAND_IN_<name>, so that child processes share them.
std::string setting(const std::string& name);
Word setting(const std::string& name, Word otherwise);
// Counts an event. True for the one that the settings FAIL and FAIL_AT name.
bool fails(std::string_view event);

// From device.cpp.
std::shared_ptr<Object> make_device();
