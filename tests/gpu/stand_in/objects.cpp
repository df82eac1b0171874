#include "objects.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

namespace {

struct Entry {
  std::shared_ptr<Object> object;
  long references = 0;
};

struct Books {
  std::recursive_mutex mutex;
  std::map<Word, Entry> live;
  Word next_id = kFirstObject;
  std::map<std::string, Word, std::less<>> events;
  std::string violations;
} books;

}  // namespace

Word recording_violations(const std::function<Word()>& call, Word otherwise) {
  const std::scoped_lock lock(books.mutex);
  try {
    return call();
  } catch (const Violation& violation) {
    books.violations += std::string(violation.what()) + "\n";
    return otherwise;
  }
}

Word owned(std::shared_ptr<Object> object) {
  books.live[books.next_id] = {std::move(object), 1};
  return books.next_id++;
}

void retain(Word id) {
  find_object(id);
  ++books.live[id].references;
}

void release(Word id) {
  const auto object = find_object(id);
  if (--books.live[id].references > 0) return;
  books.live.erase(id);
  object->on_last_release();
}

std::shared_ptr<Object> find_object(Word id) {
  const auto found = books.live.find(id);
  rule(found != books.live.end(), "an object is null or was freed");
  return found->second.object;
}

std::string setting(const std::string& name) {
  const char* value = std::getenv(("STAND_IN_" + name).c_str());  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

Word setting(const std::string& name, Word otherwise) {
  const std::string value = setting(name);
  return value.empty() ? otherwise : std::stoull(value);
}

void* load_kernels() {
  void* library = dlopen(setting("KERNELS").c_str(), RTLD_NOW | RTLD_LOCAL);
  rule(library != nullptr, "the compiled kernels don't load");
  return library;
}

Word count(std::string_view event, Word n) { return books.events[std::string(event)] += n; }

bool fails(std::string_view event) {
  const Word position = count(event);
  return event == setting("FAIL") && position == setting("FAIL_AT", 1);
}

void crash_if_told() {
  if (fails("crash")) std::_Exit(std::fputs("the driver crashed", stderr) < 0 ? 1 : 70);
}

// For the tests.
extern "C" {

Word count_events(const char* event) { return count(event, 0); }
Word count_live_objects() { return books.live.size(); }
const char* list_violations() { return books.violations.c_str(); }

void forget() {
  books.events.clear();
  books.violations.clear();
  books.live.clear();
}
}
