// Runs a kernel's threads as fibers, in as unhelpful an order as a GPU may.
//
// The kernels are compiled with -fsanitize=thread, which puts a call before every access to
// memory, and are linked to the hooks below in place of the sanitizer's. Each hook checks the
// address and may switch to another thread, so a load and its store can be pulled apart.
#define _XOPEN_SOURCE 700  // NOLINT(bugprone-reserved-identifier): macOS needs it for ucontext
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "dispatch.hpp"

namespace {

constexpr std::size_t kStackBytes = std::size_t{32} << 10;
constexpr unsigned kMostAccessesInATurn = 400;

struct Fiber {
  ucontext_t context{};
  Thread thread{};
  std::vector<char> stack = std::vector<char>(kStackBytes);
  bool is_at_barrier = false;
  bool has_ended = false;
};

// The device runs one dispatch at a time.
// NOLINTNEXTLINE(bugprone-random-generator-seed): a failing schedule must repeat
struct Emulator {
  std::minstd_rand random;
  ucontext_t scheduler{};
  std::vector<Fiber> fibers;
  std::vector<Region> regions;  // what the threads may touch, apart from their own stacks
  Kernel kernel = nullptr;
  Fiber* current = nullptr;
  unsigned accesses_left = 0;
  const char* problem = nullptr;
} state;  // NOLINT(bugprone-throwing-static-initialization)

void give_way() { swapcontext(&state.current->context, &state.scheduler); }

bool contains(Region region, const volatile void* address, std::size_t size) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(region.data);
  return offset < region.size && offset + size <= region.size;
}

void before_access(const volatile void* address, std::size_t size) {
  const auto holds = [&](Region region) { return contains(region, address, size); };
  if (!std::ranges::any_of(state.regions, holds) &&
      !holds({state.current->stack.data(), kStackBytes})) {
    state.problem = "a kernel touched memory outside its buffers";
    give_way();  // for good
  }
  if (--state.accesses_left == 0) give_way();
}

void run_thread() {
  state.kernel(state.current->thread);
  state.current->has_ended = true;
}

void prepare(Fiber& fiber, const Thread& thread) {
  fiber.thread = thread;
  fiber.is_at_barrier = fiber.has_ended = false;
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.data();
  fiber.context.uc_stack.ss_size = kStackBytes;
  fiber.context.uc_link = &state.scheduler;
  makecontext(&fiber.context, run_thread, 0);
}

// Returns how many of the threads stopped at a barrier.
std::size_t run_to_barrier(unsigned n_threads) {
  std::vector<Fiber*> ready(n_threads);
  std::iota(ready.begin(), ready.end(), state.fibers.data());
  for (Fiber* fiber : ready) fiber->is_at_barrier = false;
  std::size_t n_waiting = 0;
  while (!ready.empty() && state.problem == nullptr) {
    std::swap(ready[state.random() % ready.size()], ready.back());
    state.current = ready.back();
    state.accesses_left = 1 + state.random() % kMostAccessesInATurn;
    swapcontext(&state.scheduler, &state.current->context);
    if (state.current->is_at_barrier) ++n_waiting;
    if (state.current->is_at_barrier || state.current->has_ended) ready.pop_back();
  }
  return n_waiting;
}

}  // namespace

void wait_at_barrier() {
  state.current->is_at_barrier = true;
  give_way();
}

const char* emulate(Kernel kernel, const Dispatch& dispatch) {
  const unsigned n = dispatch.n_threads;
  if (state.fibers.size() < n) state.fibers.resize(n);
  std::vector<char> shared(dispatch.threadgroup_bytes);
  state.regions = {{shared.data(), shared.size()}};
  for (const Region buffer : dispatch.buffers) {
    if (buffer.data != nullptr) state.regions.push_back(buffer);
  }
  state.kernel = kernel;
  state.problem = nullptr;

  std::vector<unsigned> groups(dispatch.n_groups);
  std::iota(groups.begin(), groups.end(), 0);
  std::shuffle(groups.begin(), groups.end(), state.random);
  for (const unsigned group : groups) {
    std::ranges::fill(shared, static_cast<char>(1 + state.random() % 255));
    for (unsigned lane = 0; lane < n; ++lane) {
      prepare(state.fibers[lane],
              {dispatch.buffers, shared.data(), group, lane, group * n + lane, n});
    }
    std::size_t n_waiting = n;
    while (n_waiting == n) n_waiting = run_to_barrier(n);
    if (state.problem != nullptr) return state.problem;
    if (n_waiting > 0) return "only some of a threadgroup's threads reached a barrier";
  }
  return nullptr;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
#define ACCESS_HOOKS(size)                                                      \
  void __tsan_read##size(const void* address) { before_access(address, size); } \
  void __tsan_write##size(const void* address) { before_access(address, size); }

extern "C" {
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
void __tsan_read_range(const void* address, std::size_t size) { before_access(address, size); }
void __tsan_write_range(const void* address, std::size_t size) { before_access(address, size); }
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

unsigned __tsan_atomic32_load(const unsigned* cell, int /*order*/) {
  before_access(cell, sizeof(*cell));
  return *cell;
}

void __tsan_atomic32_store(unsigned* cell, unsigned value, int /*order*/) {
  before_access(cell, sizeof(*cell));
  *cell = value;
}

unsigned __tsan_atomic32_fetch_add(unsigned* cell, unsigned value, int /*order*/) {
  before_access(cell, sizeof(*cell));
  return (*cell += value) - value;
}
}
// NOLINTEND(bugprone-reserved-identifier)
