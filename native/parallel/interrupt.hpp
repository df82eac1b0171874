// Lets a caller stop long work, such as for Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>

namespace silvic {

// While it lives, the work that this thread starts calls `poll` on this thread about ten times a
// second. If that throws, the work ends on all threads, and the exception reaches the caller.
class Interruptible {
 public:
  static constexpr std::chrono::milliseconds kInterval{100};

  explicit Interruptible(void (*poll)());
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  void poll_if_due();

 private:
  void (*poll_)();
  std::chrono::steady_clock::time_point due_;
  Interruptible* outer_;
};

// Throws if the work is to end. Threads::run calls it between tasks and blocks; any other loop that
// can take a tenth of a second needs to call it now and then.
void check_interrupt();

// The same for loops with tiny steps: it looks only at every 4,096th.
inline void check_interrupt(std::size_t step) {
  if (step % 4096 == 0) check_interrupt();
}

// For the pool's threads: their checks throw while `*flag` is set.
void end_work_when(const std::atomic<bool>* flag);

}  // namespace silvic
