// The stand-in's Objective-C: messages, autorelease pools, and the classes that both of its
// files use.
#pragma once

#include <optional>
#include <utility>

#include "objects.hpp"

struct Size {
  Word width, height, depth;
};

struct Message {
  std::string_view selector;
  Word a, b, c;          // the first arguments
  Size groups, threads;  // or those of a dispatch
};

// Empty for a selector that the object doesn't know.
using Answer = std::optional<Word>;

struct Receiver : Object {
  virtual Answer answer(const Message& message) = 0;
};

Word autoreleased(std::shared_ptr<Object> object);

struct String : Receiver {
  explicit String(std::string value) : text(std::move(value)) {}
  Answer answer(const Message& message) override;
  std::string text;
};

struct Error : Receiver {
  explicit Error(std::string value) : text(std::move(value)) {}
  Answer answer(const Message& message) override;
  std::string text;
};

struct CompileOptions : Receiver {
  Answer answer(const Message& message) override;
  Word language_version = 0;
};

// From metal.cpp.
std::shared_ptr<Object> make_device();
