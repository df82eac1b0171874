// The process's one thread pool.
//
// It starts workers on demand, lets them sleep when idle, and starts afresh in a forked child.
// While one caller uses it, others run their tasks on their own thread. OpenMP is avoided since
// its runtime hangs after fork and clashes with other libraries' copies on macOS.
#pragma once

#include <algorithm>
#include <cstddef>

#include "parallel/interrupt.hpp"

namespace silvic {

// A budget of threads, the calling one included.
class Threads {
 public:
  static constexpr std::size_t kMost = 256;

  explicit Threads(std::size_t count = 1) : count_(std::clamp<std::size_t>(count, 1, kMost)) {}

  std::size_t count() const { return count_; }

  // As many of these threads as pay off for work of about this duration.
  Threads for_work(std::size_t nanoseconds) const;

  // Calls `task(index, worker)` for each index below `n_tasks`. Calls that overlap in time have
  // different `worker`s, all below count(). If a task throws, others may be cut
  // short, and its exception is rethrown once all have ended.
  template <class Task>
  void run(std::size_t n_tasks, const Task& task) const {
    const auto call = [](const void* context, std::size_t index, std::size_t worker) {
      (*static_cast<const Task*>(context))(index, worker);
    };
    if (count_ > 1 && n_tasks > 1 && try_pool(n_tasks, call, &task)) return;
    for (std::size_t index = 0; index < n_tasks; ++index) {
      check_interrupt();
      task(index, std::size_t{0});
    }
  }

  // Calls `task(begin, end, worker)` on blocks of at most `block` items that cover [0, n).
  template <class Task>
  void run_blocks(std::size_t n, std::size_t block, const Task& task) const {
    const std::size_t n_blocks = (n + block - 1) / block;
    const std::size_t n_tasks = std::min(n_blocks, count_ * kTasksPerThread);
    run(n_tasks, [&](std::size_t index, std::size_t worker) {
      const std::size_t last = n_blocks * (index + 1) / n_tasks;
      for (std::size_t b = n_blocks * index / n_tasks; b < last; ++b) {
        check_interrupt();
        task(b * block, std::min(n, (b + 1) * block), worker);
      }
    });
  }

 private:
  // More tasks than threads, so that a slow core doesn't hold up the others.
  static constexpr std::size_t kTasksPerThread = 4;

  using Call = void (*)(const void*, std::size_t, std::size_t);
  bool try_pool(std::size_t n_tasks, Call call, const void* context) const;

  std::size_t count_;
};

// Allocates the calling thread's thread-local storage. glibc would wait for its first use, which
// may be the throw of std::bad_alloc, and ends the process if there is no memory by then.
void claim_thread_storage();

// Sets the least work, in nanoseconds, that gets a thread of its own, and returns the old value.
// Tests lower it to reach the parallel paths on small data.
std::size_t exchange_thread_grain(std::size_t nanoseconds);

}  // namespace silvic
