// A Metal device that enforces the rules in Apple's documentation.
//
// Commands run only when the host waits for them, so that reading a result too early shows.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "dispatch.hpp"
#include "objective_c.hpp"

// NOLINTBEGIN(performance-no-int-to-ptr): arguments arrive as words
namespace {

using Bytes = std::shared_ptr<std::vector<char>>;

constexpr std::size_t kMaxBuffers = 31;

Word max_threads() { return setting("MAX_THREADS", 32); }
Word threadgroup_memory() { return setting("THREADGROUP_MEMORY", 32768); }
Word max_buffer_length() { return setting("MAX_BUFFER", Word{256} << 20); }

Word report(Word error_pointer, const std::string& text) {
  *reinterpret_cast<Word*>(error_pointer) = autoreleased(std::make_shared<Error>(text));
  return 0;
}

struct Buffer : Receiver {
  explicit Buffer(Word length) : bytes(std::make_shared<std::vector<char>>(length)) {}
  Answer answer(const Message& message) override {
    if (message.selector != "contents") return {};
    return fails("contents") ? 0 : reinterpret_cast<Word>(bytes->data());
  }
  Bytes bytes;
};

struct Code {
  std::string name;
  Kernel kernel = nullptr;
};

struct Function : Receiver {
  Answer answer(const Message& /*message*/) override { return {}; }
  Code code;
};

struct Pipeline : Receiver {
  Answer answer(const Message& message) override {
    if (message.selector == "maxTotalThreadsPerThreadgroup")
      return setting("PIPELINE_THREADS", max_threads());
    if (message.selector == "staticThreadgroupMemoryLength") return 0;
    return {};
  }
  Code code;
};

struct Library : Receiver {
  Answer answer(const Message& message) override {
    if (message.selector != "newFunctionWithName:") return {};
    auto function = std::make_shared<Function>();
    const std::string name = find<String>(message.a)->text;
    function->code = {name, reinterpret_cast<Kernel>(dlsym(kernels, ("run_" + name).c_str()))};
    return fails(message.selector) || function->code.kernel == nullptr ? 0 : owned(function);
  }
  void* kernels = nullptr;
};

struct Command {
  Code code;
  Dispatch dispatch;
  std::array<Region, kMaxBuffers> buffers;
  std::array<Bytes, kMaxBuffers> retained;
};

struct Batch {
  enum Status : std::uint8_t { recording = 0, committed = 2, completed = 4, failed = 5 };

  void run() {
    if (fails("command buffer")) error = "the GPU was reset";
    for (Command& command : commands) {
      // A GPU can skip a dispatch without reporting it.
      if (!error.empty() || fails(command.code.name)) continue;
      command.dispatch.buffers = command.buffers.data();
      command.dispatch.n_buffers = kMaxBuffers;
      const Outcome outcome = command.code.kernel(command.dispatch);
      if (outcome.problem != nullptr) error = outcome.problem;
      count("atomic add in " + command.code.name, outcome.n_atomic_adds);
      if (command.code.name == "add_blocks" && fails("sum")) ++*command.buffers[7].data;
    }
    status = error.empty() ? completed : failed;
  }

  std::vector<Command> commands;
  Status status = recording;
  bool has_open_encoder = false;
  std::string error;
};
using Pending = std::deque<std::shared_ptr<Batch>>;

struct Encoder : Receiver {
  Answer answer(const Message& message) override {
    rule(is_open, "an encoder was used after endEncoding");
    const auto [selector, a, b, c, groups, threads] = message;
    if (selector == "setComputePipelineState:") {
      next.code = find<Pipeline>(a)->code;
    } else if (selector == "setBytes:length:atIndex:") {
      rule(b > 0 && b < 4096, "setBytes takes under 4 KB");
      const char* first = reinterpret_cast<const char*>(a);
      bind(std::make_shared<std::vector<char>>(first, first + b), 0, c);
    } else if (selector == "setBuffer:offset:atIndex:") {
      bind(find<Buffer>(a)->bytes, b, c);
    } else if (selector == "setThreadgroupMemoryLength:atIndex:") {
      rule(a % 16 == 0 && b == 0, "threadgroup memory is not a multiple of 16 bytes at index 0");
      next.dispatch.threadgroup_bytes = a;
    } else if (selector == "dispatchThreadgroups:threadsPerThreadgroup:") {
      dispatch(groups, threads);
    } else if (selector == "endEncoding") {
      is_open = batch->has_open_encoder = false;
    } else {
      return {};
    }
    return 0;
  }

  void bind(const Bytes& bytes, Word offset, Word index) {
    rule(index < kMaxBuffers, "a buffer index is too large");
    rule(offset % 256 == 0 && offset < bytes->size(), "a buffer offset is unaligned or too large");
    next.retained[index] = bytes;
    next.buffers[index] = {bytes->data() + offset, bytes->size() - offset};
  }

  void dispatch(Size groups, Size threads) {
    const Word factor = setting("MEMORY_FACTOR", 1);
    rule(next.code.kernel != nullptr, "a dispatch has no pipeline");
    rule(groups.height * groups.depth * threads.height * threads.depth == 1, "a grid is not 1-D");
    rule(groups.width > 0 && threads.width > 0, "a dispatch is empty");
    rule(threads.width <= max_threads(), "a threadgroup has too many threads");
    rule(next.dispatch.threadgroup_bytes * factor <= threadgroup_memory(),
         "a threadgroup takes too much memory");
    next.dispatch.n_groups = groups.width;
    next.dispatch.n_threads = threads.width;
    batch->commands.push_back(next);
    count("dispatch");
    count("group of " + next.code.name, groups.width);
  }

  void on_last_release() override { rule(!is_open, "an encoder was released without endEncoding"); }

  std::shared_ptr<Batch> batch;
  Command next;  // bindings outlast a dispatch
  bool is_open = true;
};

struct CommandBuffer : Receiver {
  Answer answer(const Message& message) override {
    const std::string_view selector = message.selector;
    if (selector == "status") return batch->status;
    if (selector == "error") {
      return batch->error.empty() ? 0 : autoreleased(std::make_shared<Error>(batch->error));
    }
    if (selector == "waitUntilCompleted") {
      rule(batch->status != Batch::recording, "waiting for an uncommitted buffer never ends");
      count("wait");
      for (; batch->status == Batch::committed; pending->pop_front()) pending->front()->run();
      return 0;
    }
    if (selector != "commit" && selector != "computeCommandEncoder") return {};
    rule(batch->status == Batch::recording, "a command buffer was used after commit");
    rule(!batch->has_open_encoder, "a command buffer still has an open encoder");
    if (selector == "commit") {
      batch->status = Batch::committed;
      pending->push_back(batch);
      return 0;
    }
    if (fails(selector)) return 0;
    auto encoder = std::make_shared<Encoder>();
    encoder->batch = batch;
    batch->has_open_encoder = true;
    return autoreleased(encoder);
  }

  std::shared_ptr<Batch> batch = std::make_shared<Batch>();
  std::shared_ptr<Pending> pending;
};

struct Queue : Receiver {
  Answer answer(const Message& message) override {
    if (message.selector != "commandBuffer") return {};
    rule(pending->size() < 64, "a 65th unfinished command buffer blocks");
    auto buffer = std::make_shared<CommandBuffer>();
    buffer->pending = pending;
    return fails(message.selector) ? 0 : autoreleased(buffer);
  }
  std::shared_ptr<Pending> pending = std::make_shared<Pending>();
};

// Compiling has happened beforehand. This checks that it was of the source given now.
Word load_library(const Message& message) {
  auto library = std::make_shared<Library>();
  library->kernels = load_kernels();
  const char* expected = static_cast<const char*>(dlsym(library->kernels, "shipped_source"));
  rule(find<String>(message.a)->text == expected, "the source is not the shipped one");
  rule(find<CompileOptions>(message.b)->language_version >= 0x20003, "long needs Metal 2.3");
  if (fails(message.selector)) return report(message.c, "program_source:1:1: error: injected");
  return owned(library);
}

struct Device : Receiver {
  Answer answer(const Message& message) override {
    const std::string_view selector = message.selector;
    if (selector == "name") return autoreleased(std::make_shared<String>("Stand-in GPU"));
    if (selector == "hasUnifiedMemory") return setting("UNIFIED_MEMORY", 1);
    if (selector == "maxThreadsPerThreadgroup") return max_threads();
    if (selector == "maxBufferLength") return max_buffer_length();
    if (selector == "recommendedMaxWorkingSetSize") return setting("WORKING_SET", Word{1} << 32);
    if (selector == "maxThreadgroupMemoryLength") return threadgroup_memory();
    if (selector == "newLibraryWithSource:options:error:") return load_library(message);
    if (selector == "newCommandQueue")
      return fails(selector) ? 0 : owned(std::make_shared<Queue>());
    if (selector == "newBufferWithLength:options:") {
      rule(message.a > 0 && message.a <= max_buffer_length(), "a buffer is empty or too long");
      rule(message.b == 0, "a buffer is not shared");
      return fails(selector) ? 0 : owned(std::make_shared<Buffer>(message.a));
    }
    if (selector != "newComputePipelineStateWithFunction:error:") return {};
    auto pipeline = std::make_shared<Pipeline>();
    pipeline->code = find<Function>(message.a)->code;
    return fails(selector) ? report(message.b, "injected") : owned(pipeline);
  }
};

}  // namespace
// NOLINTEND(performance-no-int-to-ptr)

std::shared_ptr<Object> make_device() { return std::make_shared<Device>(); }
