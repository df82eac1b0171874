// An NVIDIA driver that enforces the rules in its documentation.
//
// A stream's work runs only when the host waits for it, and fresh memory is full of rubbish.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "dispatch.hpp"
#include "engine/cuda/api.hpp"
#include "objects.hpp"

using namespace silvic::cuda::api;

// So the definitions below must have the types that the host expects.
#define DECLARE(name, ...) extern "C" Result name(__VA_ARGS__);
SILVIC_CUDA_FUNCTIONS(DECLARE)

namespace {

enum : std::uint16_t { kInvalidValue = 1, kNotFound = 500, kLaunchFailed = 719, kUnknown = 999 };

pid_t starter = 0;  // the process that called cuInit
int primary_context = 0;
thread_local std::vector<Word> contexts;
const char* last_problem = "";

Word id_of(Handle handle) { return std::bit_cast<Word>(handle); }

template <class Kind>
Result hand_out(Handle* out, std::shared_ptr<Kind> object) {
  *out = std::bit_cast<Handle>(owned(std::move(object)));
  return 0;
}

struct Memory : Object {
  // By address. It is never destroyed, so that it outlives its entries.
  static inline auto& all = *new std::map<Address, Memory*>;  // NOLINT(*-static-initialization)

  explicit Memory(std::size_t size) : bytes(size, '\x5A') { all[address()] = this; }
  ~Memory() override { all.erase(address()); }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  Address address() const { return std::bit_cast<Address>(bytes.data()); }

  static char* at(Address address, std::size_t size) {
    auto found = all.upper_bound(address);
    rule(found != all.begin(), "an address is not the GPU's");
    --found;
    rule(address + size <= found->first + found->second->bytes.size(), "a copy is out of bounds");
    return std::bit_cast<char*>(address);
  }

  static Word n_free() {
    Word n = setting("MEMORY", Word{1} << 30);
    for (const auto& [address, memory] : all) n -= memory->bytes.size();
    return n;
  }

  std::vector<char> bytes;
  Word id = 0;
};

// The host's memory that the driver has pinned.
struct Pinned : Object {
  static inline auto& all = *new std::map<const char*, Pinned*>;  // NOLINT(*-static-initialization)

  explicit Pinned(std::size_t size) : bytes(size, '\x5A') { all[bytes.data()] = this; }
  ~Pinned() override { all.erase(bytes.data()); }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

  static bool holds(const void* from, std::size_t size) {
    const char* first = static_cast<const char*>(from);
    auto found = all.upper_bound(first);
    if (found == all.begin()) return false;
    --found;
    return first + size <= found->first + found->second->bytes.size();
  }

  std::vector<char> bytes;
  Word id = 0;
};

struct Function {
  std::string name;
  Kernel kernel = nullptr;
  std::size_t job_bytes = 0;
  unsigned most_threads = 0;
  unsigned most_shared_bytes = 48 << 10;
};

struct Module : Object {
  void* kernels = load_kernels();
  std::deque<Function> functions;
};

struct Stream : Object {
  // After a kernel has failed, nothing else runs, and every wait fails.
  Result drain() {
    if (std::exchange(has_kernels, false)) count("wait");
    for (; !work.empty(); work.pop_front()) {
      if (error == 0) work.front()();
    }
    return error;
  }

  void run(const Function& function, std::vector<char> job, Dispatch dispatch) {
    if (function.name == "add_blocks" && fails("sum")) return;
    std::vector<Region> buffers{{job.data(), job.size()}};
    for (const auto& [address, memory] : Memory::all)
      buffers.push_back({memory->bytes.data(), memory->bytes.size()});
    dispatch.buffers = buffers.data();
    dispatch.n_buffers = buffers.size();
    const Outcome outcome = fails(function.name) ? Outcome{"injected"} : function.kernel(dispatch);
    if (outcome.problem == nullptr) return;
    last_problem = outcome.problem;
    error = kLaunchFailed;
  }

  void on_last_release() override { rule(work.empty(), "a stream was destroyed with work in it"); }

  std::deque<std::function<void()>> work;
  bool has_kernels = false;
  Result error = 0;
};

// What every function does first. `name` is the event that can be made to fail.
Result started(const char* name, const std::function<Result()>& call) {
  const auto checked = [&]() -> Result {
    rule(starter == getpid(), "the driver was used before cuInit, or after a fork");
    return fails(name) ? kUnknown : call();
  };
  return static_cast<Result>(recording_violations(checked, kInvalidValue));
}

Result in_context(const char* name, const std::function<Result()>& call) {
  return started(name, [&] {
    rule(!contexts.empty(), "there is no current context");
    return call();
  });
}

template <class Work>
Result enqueue(Handle stream, Work work) {
  find<Stream>(id_of(stream))->work.emplace_back(std::move(work));
  return 0;
}

template <class Kind>
Result destroy(Word id) {
  find<Kind>(id);
  release(id);
  return 0;
}

}  // namespace

Result cuInit(unsigned flags) {
  return static_cast<Result>(recording_violations([&] {
    rule(flags == 0, "cuInit takes no flags");
    crash_if_told();
    if (starter != 0 && starter != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
    starter = getpid();
    return setting("DEVICE") == "none" ? CUDA_ERROR_NO_DEVICE : 0;
  }));
}

Result cuGetErrorString(Result result, const char** text) {
  *text = result == kLaunchFailed              ? last_problem
          : result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
                                               : "injected";
  return 0;
}

Result cuDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("DRIVER_VERSION", 99000));
  return 0;
}

Result cuDeviceGet(int* device, int ordinal) {
  return started(__func__, [&] { return (*device = ordinal) == 0 ? 0 : kInvalidValue; });
}

Result cuDeviceGetName(char* name, int size, int /*device*/) {
  return started(__func__, [&] { return std::snprintf(name, size, "Stand-in GPU") < 0; });
}

Result cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  const auto capability = static_cast<int>(setting("CAPABILITY", 75));
  const std::map<int, int> values{{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1},
                                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
                                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10}};
  *value = values.at(which);
  return started(__func__, [] { return 0; });
}

Result cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) {
  *context = &primary_context;
  return started(__func__, [] { return 0; });
}

// A context that is never popped counts as a leak.
Result cuCtxPushCurrent_v2(Handle context) {
  return started(__func__, [&] {
    rule(context == &primary_context, "a context is unknown");
    contexts.push_back(owned(std::make_shared<Object>()));
    return 0;
  });
}

Result cuCtxPopCurrent_v2(Handle* context) {
  return in_context(__func__, [&] {
    *context = &primary_context;
    release(contexts.back());
    contexts.pop_back();
    return 0;
  });
}

Result cuModuleLoadData(Handle* module, const void* /*image*/) {
  return in_context(__func__, [&] { return hand_out(module, std::make_shared<Module>()); });
}

Result cuModuleUnload(Handle module) {
  return in_context(__func__, [&] { return destroy<Module>(id_of(module)); });
}

Result cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context(__func__, [&]() -> Result {
    const auto own = find<Module>(id_of(module));
    const auto symbol = [&](const std::string& prefix) {
      return dlsym(own->kernels, (prefix + name).c_str());
    };
    if (symbol("run_") == nullptr) return kNotFound;
    const auto* facts = static_cast<const Word*>(symbol("facts_of_"));
    const auto most_threads = static_cast<unsigned>(std::min(facts[1], setting("MAX_THREADS", 32)));
    own->functions.push_back(
        {name, reinterpret_cast<Kernel>(symbol("run_")), facts[0], most_threads});
    *function = &own->functions.back();
    return 0;
  });
}

Result cuFuncGetAttribute(int* value, int which, Handle function) {
  return in_context(__func__, [&] {
    rule(which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, "an attribute is unknown");
    *value = static_cast<int>(static_cast<Function*>(function)->most_threads);
    return 0;
  });
}

Result cuFuncSetAttribute(Handle function, int which, int value) {
  return in_context(__func__, [&] {
    rule(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "an attribute is unknown");
    rule(value <= 64 << 10, "compute capability 7.5 gives a block 64 KB");
    static_cast<Function*>(function)->most_shared_bytes = value;
    return 0;
  });
}

Result cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  return in_context(__func__, [&] { return hand_out(stream, std::make_shared<Stream>()); });
}

Result cuStreamDestroy_v2(Handle stream) {
  return in_context(__func__, [&] { return destroy<Stream>(id_of(stream)); });
}

Result cuStreamSynchronize(Handle stream) {
  return in_context(__func__, [&] { return find<Stream>(id_of(stream))->drain(); });
}

Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return in_context(__func__, [&] {
    *free = *total = Memory::n_free();
    return 0;
  });
}

Result cuMemAlloc_v2(Address* address, std::size_t size) {
  return in_context(__func__, [&] {
    rule(size > 0, "an allocation is empty");
    if (size > Memory::n_free()) return CUDA_ERROR_OUT_OF_MEMORY;
    const auto memory = std::make_shared<Memory>(size);
    memory->id = owned(memory);
    *address = memory->address();
    return 0;
  });
}

Result cuMemFree_v2(Address address) {
  return in_context(__func__, [&] {
    rule(Memory::all.contains(address), "memory was freed twice, or never allocated");
    return destroy<Memory>(Memory::all[address]->id);
  });
}

Result cuMemAllocHost_v2(void** out, std::size_t size) {
  return in_context(__func__, [&] {
    const auto memory = std::make_shared<Pinned>(size);
    memory->id = owned(memory);
    *out = memory->bytes.data();
    return 0;
  });
}

Result cuMemFreeHost(void* memory) {
  return in_context(__func__, [&] {
    const auto found = Pinned::all.find(static_cast<char*>(memory));
    rule(found != Pinned::all.end(), "pinned memory was freed twice, or never allocated");
    return destroy<Pinned>(found->second->id);
  });
}

// The host's memory is read only when the copy's turn comes.
Result cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t size, Handle stream) {
  return in_context(__func__, [&] {
    count("byte up", size);
    return enqueue(stream, [=] {
      rule(Pinned::holds(from, size), "an asynchronous copy reads memory that is not pinned");
      std::memcpy(Memory::at(to, size), from, size);
    });
  });
}

// Into memory that isn't pinned, it returns only when the copy is done.
Result cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t size, Handle stream) {
  return in_context(__func__, [&] {
    count("byte down", size);
    enqueue(stream, [=] { std::memcpy(to, Memory::at(from, size), size); });
    return find<Stream>(id_of(stream))->drain();
  });
}

Result cuMemsetD8Async(Address to, unsigned char value, std::size_t size, Handle stream) {
  return in_context(__func__, [&] {
    return enqueue(stream, [=] { std::memset(Memory::at(to, size), value, size); });
  });
}

Result cuLaunchKernel(Handle function, unsigned n_blocks, unsigned grid_y, unsigned grid_z,
                      unsigned n_threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Handle stream, void** arguments, void** extra) {
  return in_context(__func__, [&] {
    const Function own = *static_cast<Function*>(function);
    rule(grid_y * grid_z * block_y * block_z == 1 && extra == nullptr, "a grid is not 1-D");
    rule(n_blocks > 0 && n_threads > 0, "a launch is empty");
    rule(n_threads <= own.most_threads, "a block has too many threads");
    rule(shared_bytes <= own.most_shared_bytes, "a block takes too much memory");
    const char* first = static_cast<const char*>(arguments[0]);
    const std::vector<char> job(first, first + own.job_bytes);
    Stream* queue = find<Stream>(id_of(stream)).get();
    queue->has_kernels = true;
    count("dispatch");
    return enqueue(stream,
                   [=] { queue->run(own, job, {nullptr, 0, shared_bytes, n_blocks, n_threads}); });
  });
}
