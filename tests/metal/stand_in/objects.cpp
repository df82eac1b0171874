// The functions that the host looks up in Apple's libraries, and those that tests call.
#include "objects.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

namespace {

struct Entry {
  std::shared_ptr<Object> object;
  long references = 0;
};

// Classes are numbered below objects.
enum : std::uint8_t { kStringClass = 1, kOptionsClass, kFirstObject };

struct Books {
  std::recursive_mutex mutex;
  std::map<Word, Entry> live;
  Word next_id = kFirstObject;
  std::map<std::string, Word, std::less<>> events;
  std::string violations;
  Word n_pools = 0;
  pid_t owner = 0;  // the process that first asked for a device
} books;

thread_local std::vector<std::vector<Word>> pools;

struct DeviceList : Object {
  std::optional<Word> answer(const Message& message) override {
    if (message.selector == "count") return device ? 1 : 0;
    if (message.selector != "objectAtIndex:") return {};
    rule(device && message.a == 0, "an index is beyond the array");
    return autoreleased(device);
  }
  std::shared_ptr<Object> device;
};

void release(Word id) {
  const auto object = find_object(id);
  if (--books.live[id].references > 0) return;
  books.live.erase(id);
  object->on_last_release();
}

Word deliver(Word receiver, const Message& message) {
  const std::string_view selector = message.selector;
  if (receiver == kStringClass && selector == "stringWithCString:encoding:") {
    rule(message.b == 4, "a string is not UTF-8");
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return autoreleased(std::make_shared<String>(reinterpret_cast<const char*>(message.a)));
  }
  if (receiver == kOptionsClass && selector == "alloc") {
    return owned(std::make_shared<CompileOptions>());
  }
  const auto object = find_object(receiver);
  if (selector == "retain") ++books.live[receiver].references;
  if (selector == "release") release(receiver);
  if (selector == "retain" || selector == "release" || selector == "init") return receiver;
  const auto result = object->answer(message);
  if (!result) throw Violation("unrecognized selector " + std::string(selector));
  return *result;
}

template <class Call>
Word recording_violations(const Call& call) {
  const std::scoped_lock lock(books.mutex);
  try {
    rule(books.owner == 0 || books.owner == getpid(), "Metal was used after a fork");
    return call();
  } catch (const Violation& violation) {
    books.violations += std::string(violation.what()) + "\n";
    return 0;
  }
}

}  // namespace

Word owned(std::shared_ptr<Object> object) {
  books.live[books.next_id] = {std::move(object), 1};
  return books.next_id++;
}

Word autoreleased(std::shared_ptr<Object> object) {
  rule(!pools.empty(), "an object was autoreleased without a pool");
  return pools.back().emplace_back(owned(std::move(object)));
}

std::shared_ptr<Object> find_object(Word id) {
  const auto found = books.live.find(id);
  if (found == books.live.end()) throw Violation("an object is nil or was freed");
  return found->second.object;
}

std::optional<Word> String::answer(const Message& message) {
  if (message.selector != "UTF8String") return {};
  return reinterpret_cast<Word>(text.c_str());
}

std::optional<Word> Error::answer(const Message& message) {
  if (message.selector != "localizedDescription") return {};
  return autoreleased(std::make_shared<String>(text));
}

std::optional<Word> CompileOptions::answer(const Message& message) {
  if (message.selector != "setLanguageVersion:") return {};
  return language_version = message.a;
}

std::string setting(const std::string& name) {
  const char* value = std::getenv(("STAND_IN_" + name).c_str());  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

Word setting(const std::string& name, Word otherwise) {
  const std::string value = setting(name);
  return value.empty() ? otherwise : std::stoull(value);
}

bool fails(std::string_view event) {
  const Word count = ++books.events[std::string(event)];
  return event == setting("FAIL") && count == setting("FAIL_AT", 1);
}

extern "C" {

// It has to accept every method's arguments. Two structures of 24 bytes go on the stack on
// x86-64, and by address on arm64.
#ifdef __x86_64__
Word objc_msgSend(Word receiver, const char* selector, Word a, Word b, Word c, Size groups,
                  Size threads) {
  const Message message{selector, a, b, c, groups, threads};
#else
Word objc_msgSend(Word receiver, const char* selector, Word a, Word b, Word c) {
  Message message{selector, a, b, c, {}, {}};
  if (message.selector.starts_with("dispatch")) {
    message.groups = *reinterpret_cast<const Size*>(a);
    message.threads = *reinterpret_cast<const Size*>(b);
  }
#endif
  return recording_violations([&] { return deliver(receiver, message); });
}

const char* sel_registerName(const char* name) { return name; }

Word objc_getClass(const char* name) {
  const std::string_view wanted = name;
  return wanted == "NSString" ? kStringClass : wanted == "MTLCompileOptions" ? kOptionsClass : 0;
}

Word objc_autoreleasePoolPush() {
  return recording_violations([] {
    ++books.n_pools;
    pools.emplace_back();
    return pools.size();
  });
}

void objc_autoreleasePoolPop(Word pool) {
  recording_violations([&] {
    rule(pool == pools.size() && pool > 0, "pools were popped out of order");
    const std::vector<Word> held = std::move(pools.back());
    pools.pop_back();
    --books.n_pools;
    for (const Word id : held) release(id);
    return 0;
  });
}

Word MTLCreateSystemDefaultDevice() {
  return recording_violations([]() -> Word {
    if (fails("crash")) std::_Exit(std::fputs("the driver crashed", stderr) < 0 ? 1 : 70);
    books.owner = getpid();
    return setting("DEVICE").empty() ? owned(make_device()) : 0;
  });
}

Word MTLCopyAllDevices() {
  return recording_violations([] {
    auto list = std::make_shared<DeviceList>();
    if (setting("DEVICE") != "none") list->device = make_device();
    return owned(list);
  });
}

Word count_events(const char* event) { return books.events[event]; }
Word count_live_objects() { return books.live.size() + books.n_pools; }
const char* list_violations() { return books.violations.c_str(); }

void forget() {
  books.events.clear();
  books.violations.clear();
  books.live.clear();
}
}
