// Runs a kernel's threads as fibers, in as unhelpful an order as a GPU may.
//
// The kernels are compiled with -fsanitize=thread, which puts a call before every access to
// memory, and are linked to the hooks below in place of the sanitizer's. Each hook checks the
// address and may switch to another thread, so a load and its store can be pulled apart.
#define _XOPEN_SOURCE 700  // NOLINT(bugprone-reserved-identifier): macOS needs it for ucontext
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "dispatch.hpp"

// CUDA's kernels know a block's memory by this name.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
unsigned long long block_memory[8 << 10];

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
  std::deque<Fiber> fibers;
  Region shared;
  std::vector<Region> buffers;  // by address
  void (*enter)(const Thread&) = nullptr;
  Fiber* current = nullptr;
  unsigned accesses_left = 0;
  Outcome outcome;
} state;  // NOLINT(bugprone-throwing-static-initialization)

void give_way() { swapcontext(&state.current->context, &state.scheduler); }

bool contains(Region region, const void* address, std::size_t size) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(region.data);
  return offset < region.size && offset + size <= region.size;
}

bool is_in_a_buffer(const void* address, std::size_t size) {
  const auto after = std::ranges::upper_bound(state.buffers, static_cast<const char*>(address), {},
                                              [](Region own) -> const char* { return own.data; });
  return after != state.buffers.begin() && contains(after[-1], address, size);
}

void before_access(const void* address, std::size_t size) {
  // No other thread sees these.
  if (contains({state.current->stack.data(), kStackBytes}, address, size)) return;
  if (!contains(state.shared, address, size) && !is_in_a_buffer(address, size)) {
    state.outcome.problem = "a kernel touched memory outside its buffers";
    give_way();  // for good
  }
  if (--state.accesses_left == 0) give_way();
}

// A GPU faults on a word that isn't aligned.
void before_word(const void* address, std::size_t size) {
  if (reinterpret_cast<std::uintptr_t>(address) % std::min<std::size_t>(size, 4) != 0) {
    state.outcome.problem = "a kernel touched a misaligned word";
    give_way();
  }
  before_access(address, size);
}

void run_threads() {
  for (;; give_way()) {
    state.enter(state.current->thread);
    state.current->has_ended = true;
  }
}

void add_fiber() {
  Fiber& fiber = state.fibers.emplace_back();
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.data();
  fiber.context.uc_stack.ss_size = kStackBytes;
  makecontext(&fiber.context, run_threads, 0);
}

// Returns how many of the threads stopped at a barrier.
std::size_t run_to_barrier(unsigned n_threads) {
  std::vector<Fiber*> ready(n_threads);
  for (unsigned lane = 0; lane < n_threads; ++lane) {
    ready[lane] = &state.fibers[lane];
    ready[lane]->is_at_barrier = ready[lane]->has_ended = false;
  }
  std::size_t n_waiting = 0;
  while (!ready.empty() && state.outcome.problem == nullptr) {
    std::swap(ready[state.random() % ready.size()], ready.back());
    state.current = ready.back();
    state.accesses_left = 1 + state.random() % kMostAccessesInATurn;
    swapcontext(&state.scheduler, &state.current->context);
    if (state.current->is_at_barrier) ++n_waiting;
    if (state.current->is_at_barrier || state.current->has_ended) ready.pop_back();
  }
  return n_waiting;
}

void run_group(unsigned group, const Dispatch& dispatch) {
  const unsigned n = dispatch.n_threads;
  std::fill_n(state.shared.data, state.shared.size, static_cast<char>(1 + state.random() % 255));
  for (unsigned lane = 0; lane < n; ++lane) {
    state.fibers[lane].thread = {
        dispatch.buffers, state.shared.data, group, dispatch.n_groups, lane, n};
  }
  std::size_t n_waiting = n;
  while (n_waiting == n) n_waiting = run_to_barrier(n);
  if (n_waiting > 0 && state.outcome.problem == nullptr)
    state.outcome.problem = "only some of a threadgroup's threads reached a barrier";
}

}  // namespace

const Thread& this_thread() { return state.current->thread; }

void wait_at_barrier() {
  state.current->is_at_barrier = true;
  give_way();
}

Outcome emulate(void (*enter)(const Thread&), const Dispatch& dispatch) {
  // A problem leaves threads in the middle of a kernel.
  if (state.outcome.problem != nullptr) state.fibers.clear();
  while (state.fibers.size() < dispatch.n_threads) add_fiber();
  state.shared = {reinterpret_cast<char*>(block_memory),
                  std::min(dispatch.threadgroup_bytes, sizeof(block_memory))};
  state.buffers.assign(dispatch.buffers, dispatch.buffers + dispatch.n_buffers);
  std::ranges::sort(state.buffers, {}, &Region::data);
  state.enter = enter;
  state.outcome = {};

  std::vector<unsigned> groups(dispatch.n_groups);
  std::iota(groups.begin(), groups.end(), 0);
  std::shuffle(groups.begin(), groups.end(), state.random);
  for (const unsigned group : groups) {
    if (state.outcome.problem == nullptr) run_group(group, dispatch);
  }
  return state.outcome;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
#define ACCESS_HOOKS(size)                                                    \
  void __tsan_read##size(const void* address) { before_word(address, size); } \
  void __tsan_write##size(const void* address) { before_word(address, size); }

#define ATOMIC_HOOKS(bits)                                                                        \
  using Word##bits = std::uint##bits##_t;                                                         \
  Word##bits __tsan_atomic##bits##_load(const Word##bits* cell, int /*order*/) {                  \
    before_word(cell, sizeof(*cell));                                                             \
    return *cell;                                                                                 \
  }                                                                                               \
  void __tsan_atomic##bits##_store(Word##bits* cell, Word##bits value, int /*order*/) {           \
    before_word(cell, sizeof(*cell));                                                             \
    *cell = value;                                                                                \
  }                                                                                               \
  Word##bits __tsan_atomic##bits##_fetch_add(Word##bits* cell, Word##bits value, int /*order*/) { \
    before_word(cell, sizeof(*cell));                                                             \
    ++state.outcome.n_atomic_adds;                                                                \
    return (*cell += value) - value;                                                              \
  }

long long atomicMax(long long* cell, long long value) {
  before_word(cell, sizeof(*cell));
  return std::exchange(*cell, std::max(*cell, value));
}

extern "C" {
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)
void __tsan_read_range(const void* address, std::size_t size) { before_access(address, size); }
void __tsan_write_range(const void* address, std::size_t size) { before_access(address, size); }
// Where gcc calls the two above, clang calls these four.
void __tsan_unaligned_read8(const void* address) { before_access(address, 8); }
void __tsan_unaligned_write8(const void* address) { before_access(address, 8); }
void* __tsan_memset(void* to, int byte, std::size_t size) {
  before_access(to, size);
  return std::memset(to, byte, size);
}
void* __tsan_memcpy(void* to, const void* from, std::size_t size) {
  before_access(from, size);
  before_access(to, size);
  return std::memcpy(to, from, size);
}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
}
// NOLINTEND(bugprone-reserved-identifier)
