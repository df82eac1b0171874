// Drives the thread pool from several threads at once, for ThreadSanitizer to watch. Tasks write
// plain memory, so any gap in the pool's own synchronization shows as a race.
#include <atomic>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "parallel/threads.hpp"

namespace {

constexpr std::size_t kCallers = 3;
constexpr std::size_t kJobs = 3000;

bool job_runs_each_task_once(std::size_t job) {
  const silvic::Threads threads(1 + job % 9);
  const bool throws = job % 13 == 0;
  std::vector<int> runs(2 + job % 23);
  std::vector<std::size_t> by_worker(threads.count());
  try {
    threads.run(runs.size(), [&](std::size_t index, std::size_t worker) {
      if (job % 7 == 0) threads.run(2, [](std::size_t, std::size_t) {});
      std::this_thread::yield();
      ++runs[index];
      ++by_worker.at(worker);
      if (throws && index % 2 == 1) throw std::runtime_error("a task failed");
    });
  } catch (const std::runtime_error&) {
    return throws;
  }
  return !throws && runs == std::vector<int>(runs.size(), 1) &&
         std::reduce(by_worker.begin(), by_worker.end()) == runs.size();
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::atomic<int> n_wrong{0};
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (std::size_t caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&] {
      for (std::size_t job = 0; job < kJobs; ++job) {
        if (!job_runs_each_task_once(job)) ++n_wrong;
        // Long enough for workers to fall asleep.
        if (job % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  std::cout << n_wrong << " of " << kCallers * kJobs << " jobs went wrong\n";
  return n_wrong == 0 ? 0 : 1;
}
