// The functions that the host looks up in Apple's libraries.
#include "objective_c.hpp"

#include <unistd.h>

#include <vector>

#include "backend/metal/api.hpp"

namespace {

enum : std::uint8_t { kStringClass = 1, kOptionsClass };

struct Pool : Object {
  void on_last_release() override {
    for (const Word id : held) release(id);
  }
  std::vector<Word> held;
};

thread_local std::vector<Word> pools;
const pid_t loader = getpid();

struct DeviceList : Receiver {
  Answer answer(const Message& message) override {
    if (message.selector == "count") return device ? 1 : 0;
    if (message.selector != "objectAtIndex:") return {};
    rule(device && message.a == 0, "an index is beyond the array");
    return autoreleased(device);
  }
  std::shared_ptr<Object> device;
};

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
  const auto object = find<Receiver>(receiver);
  if (selector == "retain") retain(receiver);
  if (selector == "release") release(receiver);
  if (selector == "retain" || selector == "release" || selector == "init") return receiver;
  const auto result = object->answer(message);
  if (!result) throw Violation("unrecognized selector " + std::string(selector));
  return *result;
}

bool is_forked() { return loader != getpid() || !setting("FORKED").empty(); }

Word in_objective_c(const std::function<Word()>& call) {
  return recording_violations([&] {
    rule(!is_forked(), "Objective-C was used after a fork");
    return call();
  });
}

}  // namespace

Word autoreleased(std::shared_ptr<Object> object) {
  rule(!pools.empty(), "an object was autoreleased without a pool");
  return find<Pool>(pools.back())->held.emplace_back(owned(std::move(object)));
}

Answer String::answer(const Message& message) {
  if (message.selector != "UTF8String") return {};
  return reinterpret_cast<Word>(text.c_str());
}

Answer Error::answer(const Message& message) {
  if (message.selector != "localizedDescription") return {};
  return autoreleased(std::make_shared<String>(text));
}

Answer CompileOptions::answer(const Message& message) {
  if (message.selector != "setLanguageVersion:") return {};
  return language_version = message.a;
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
  return in_objective_c([&] {
    rule(message.selector != "maxThreadsPerThreadgroup", "a structure needs objc_msgSend_stret");
    return deliver(receiver, message);
  });
}

// The object answers with the width.
Size objc_msgSend_stret(Word receiver, const char* selector) {
  return {in_objective_c([&] { return deliver(receiver, {selector, 0, 0, 0, {}, {}}); }), 1, 1};
}

const char* sel_registerName(const char* name) { return name; }

Word objc_getClass(const char* name) {
  const std::string_view wanted = name;
  return wanted == "NSString" ? kStringClass : wanted == "MTLCompileOptions" ? kOptionsClass : 0;
}

Word objc_autoreleasePoolPush() {
  return in_objective_c([] { return pools.emplace_back(owned(std::make_shared<Pool>())); });
}

void objc_autoreleasePoolPop(Word pool) {
  in_objective_c([&] {
    rule(!pools.empty() && pool == pools.back(), "pools were popped out of order");
    pools.pop_back();
    release(pool);
    return 0;
  });
}

Word MTLCreateSystemDefaultDevice() {
  return in_objective_c([] {
    crash_if_told();
    return setting("DEVICE").empty() ? owned(make_device()) : 0;
  });
}

Word MTLCopyAllDevices() {
  return in_objective_c([] {
    auto list = std::make_shared<DeviceList>();
    if (setting("DEVICE") != "none") list->device = make_device();
    return owned(list);
  });
}

int proc_pidinfo(int process, int flavour, Word /*argument*/, silvic::metal::ProcessInfo* out,
                 int size) {
  using silvic::metal::ProcessInfo;
  if (process != getpid() || flavour != ProcessInfo::kShortInfo || size != sizeof(*out)) return 0;
  out->flags = is_forked() ? ~ProcessInfo::kHasCalledExec : ProcessInfo::kHasCalledExec;
  return size;
}
}
