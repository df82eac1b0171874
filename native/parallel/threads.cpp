#include "parallel/threads.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "numeric/buffer.hpp"
#include "platform/platform.hpp"

namespace silvic {
namespace {

std::atomic<std::size_t> thread_grain{1'000};

void rest() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // `yield` takes no time on most cores
#endif
}

// On macOS a thread that yields loses its priority for up to 10 ms. There it only spins, briefly.
#ifdef __APPLE__
constexpr bool kYields = false;
#else
constexpr bool kYields = true;
#endif

// Polls `ready` for a short while. The steps of a tree follow each other within microseconds,
// far sooner than a sleeping thread wakes.
template <class Ready>
bool spin_until(const Ready& ready) {
  for (int i = 0; i < 256; ++i) {
    if (ready()) return true;
    rest();
  }
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::microseconds(kYields ? 300 : 100);
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    if (kYields) std::this_thread::yield();
    rest();
  }
  return true;
}

// A place to wait for a condition on atomics: first spinning, then asleep.
class Signal {
 public:
  template <class Ready>
  void wait(const Ready& ready) {
    // A thread that wakes too late for one job spins again, to be in time for the next.
    while (!spin_until(ready)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (!ready()) changed_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
      --sleepers_;
    }
  }

  // The same, but wakes now and then to call `tick`.
  template <class Ready, class Tick>
  void wait(const Ready& ready, const Tick& tick) {
    while (!spin_until(ready)) {
      tick();
      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (!ready())
        changed_.wait_for(lock, Interruptible::kInterval);  // NOLINT(*-wake-up-functions)
      --sleepers_;
    }
  }

  // Call after making the condition true.
  void notify() {
    if (sleepers_ == 0) return;
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_{0};
};

class Pool {
 public:
  struct Job {
    const IndexTask* task = nullptr;
    std::size_t n_tasks = 0;
    std::size_t n_threads = 0;

    std::size_t first_task(std::size_t share) const { return n_tasks * share / n_threads; }
  };

  bool try_run(const Job& job) {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return false;
    start_workers(job.n_threads);
    job_ = job;
    unfinished_.store(job.n_tasks, std::memory_order_relaxed);
    for (std::size_t share = job.n_threads; share-- > 0;) {
      const std::size_t n_tasks = job.first_task(share + 1) - job.first_task(share);
      shares_[share].ticket = (n_tasks << kThreadBits) | job.n_threads;
    }
    for (std::size_t share = 1; share < job.n_threads; ++share) shares_[share].posted.notify();
    work(0, job.n_threads);
    // Waits until the tasks are done, not until each worker has reported. So a worker that the
    // system never got round to running delays nothing.
    finished_.wait([&] { return unfinished_ == 0; }, [&] { attempt([] {}); });
    if (failed_) {
      failed_ = false;
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
    return true;
  }

 private:
  // A worker starts on its own share of the tasks, so that from one job to the next it meets the
  // same rows or features, which its cache still holds. Then it helps with the other shares.
  //
  // A ticket holds a share's unclaimed tasks and the job's thread count in one word. A worker reads
  // the job only after claiming a task, which keeps the job alive until that task is counted off.
  struct alignas(128) Share {
    std::atomic<std::uint64_t> ticket{0};
    Signal posted;
  };
  static constexpr int kThreadBits = 16;
  static constexpr std::uint64_t kOneTask = std::uint64_t{1} << kThreadBits;

  // Keeps the job's first exception, after which nothing more is attempted.
  template <class Step>
  void attempt(const Step& step) {
    if (failed_.load(std::memory_order_relaxed)) return;
    try {
      check_interrupt();
      step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void work(std::size_t worker, std::size_t n_threads) {
    std::size_t n_done = 0;
    for (std::size_t i = 0; i < n_threads; ++i) {
      const std::size_t share = (worker + i) % n_threads;
      std::atomic<std::uint64_t>& shared = shares_[share].ticket;
      std::uint64_t ticket = shared;
      while (ticket >= kOneTask && worker < ticket % kOneTask) {
        if (!shared.compare_exchange_weak(ticket, ticket - kOneTask)) continue;
        attempt(
            [&] { (*job_.task)(job_.first_task(share + 1) - (ticket >> kThreadBits), worker); });
        ++n_done;
        ticket = shared;
      }
    }
    if (n_done > 0 && unfinished_.fetch_sub(n_done) == n_done) finished_.notify();
  }

  [[noreturn]] void serve(std::size_t worker) {
    end_work_when(&failed_);
    while (true) {
      std::uint64_t ticket = 0;
      shares_[worker].posted.wait([&] { return (ticket = shares_[worker].ticket) >= kOneTask; });
      work(worker, ticket % kOneTask);
    }
  }

  void start_workers(std::size_t n_threads) {
    for (std::size_t worker = n_threads_; worker < n_threads; ++worker) {
      try {
        // Near a memory limit, the new thread's stack could leave no memory for its thread-local
        // storage. `room` reserves some until the thread has started.
        std::thread([this, worker, room = allocate(std::size_t{1} << 20)]() mutable {
          room.reset();
          claim_thread_storage();
          ++n_threads_;
          finished_.notify();
          serve(worker);
        }).detach();
      } catch (const std::exception&) {
        return;  // The system allows no more threads; those that exist share the tasks.
      }
      finished_.wait([&] { return n_threads_ > worker; });
    }
  }

  std::array<Share, Threads::kMost> shares_;
  alignas(128) Job job_;
  std::atomic<std::size_t> unfinished_{0};
  alignas(128) std::mutex turn_;
  std::atomic<std::size_t> n_threads_{1};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  alignas(128) Signal finished_;
};

// Never destroyed: its workers outlive static destructors. A forked child has none of them and
// may have inherited held locks, so it abandons the parent's pool.
std::atomic<Pool*> current_pool{nullptr};
[[maybe_unused]] const bool heeds_forks = platform::call_after_fork([] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

bool run_in_pool(std::size_t n_threads, std::size_t n_tasks, IndexTask task) {
  return pool().try_run({&task, n_tasks, n_threads});
}

std::atomic<Runner> runner{run_in_pool};

}  // namespace

void replace_pool(Runner other) { runner = other == nullptr ? run_in_pool : other; }

Threads Threads::for_work(std::size_t nanoseconds) const {
  return Threads(std::min(count_, nanoseconds / thread_grain.load(std::memory_order_relaxed)));
}

void Threads::run(std::size_t n_tasks, IndexTask task) const {
  const std::size_t n_threads = std::min(count_, n_tasks);
  if (n_threads > 1 && runner.load(std::memory_order_relaxed)(n_threads, n_tasks, task)) return;
  for (std::size_t index = 0; index < n_tasks; ++index) {
    check_interrupt();
    task(index, 0);
  }
}

void Threads::run_blocks(std::size_t n, std::size_t block, BlockTask task) const {
  // More tasks than threads, so that a slow core doesn't hold up the others.
  constexpr std::size_t kTasksPerThread = 4;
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

void claim_thread_storage() {
  // Using a thread-local variable makes glibc allocate its library's storage. Do so for this
  // library and for the C++ runtime.
  [[maybe_unused]] thread_local volatile int sink = 0;
  sink = std::uncaught_exceptions();
}

std::size_t exchange_thread_grain(std::size_t nanoseconds) {
  return thread_grain.exchange(std::max<std::size_t>(nanoseconds, 1));
}

}  // namespace silvic
