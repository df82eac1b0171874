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

// Refers to a function that outlives it. Unlike std::function, it never allocates.
template <class... Args>
class TaskRef {
 public:
  template <class Task>
  TaskRef(const Task& task)
      : task_(&task),
        call_([](const void* own, Args... args) { (*static_cast<const Task*>(own))(args...); }) {}

  void operator()(Args... args) const { call_(task_, args...); }

 private:
  const void* task_;
  void (*call_)(const void*, Args...);
};

using IndexTask = TaskRef<std::size_t, std::size_t>;
using BlockTask = TaskRef<std::size_t, std::size_t, std::size_t>;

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
  void run(std::size_t n_tasks, IndexTask task) const;

  // Calls `task(begin, end, worker)` on blocks of at most `block` items that cover [0, n).
  void run_blocks(std::size_t n, std::size_t block, BlockTask task) const;

 private:
  std::size_t count_;
};

// Allocates the calling thread's thread-local storage. glibc would wait for its first use, which
// may be the throw of std::bad_alloc, and ends the process if there is no memory by then.
void claim_thread_storage();

// Has `runner(n_threads, n_tasks, task)` take the place of the pool, or ends that if it is null.
// It returns false to leave a job to the calling thread. The benchmarks simulate more cores so.
using Runner = bool (*)(std::size_t, std::size_t, IndexTask);
void replace_pool(Runner runner);

// Sets the least work, in nanoseconds, that gets a thread of its own, and returns the old value.
// Tests lower it to reach the parallel paths on small data.
std::size_t exchange_thread_grain(std::size_t nanoseconds);

}  // namespace silvic
