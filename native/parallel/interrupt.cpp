#include "parallel/interrupt.hpp"

#include <stdexcept>
#include <utility>

namespace silvic {
namespace {

thread_local Interruptible* innermost = nullptr;
thread_local const std::atomic<bool>* job_has_failed = nullptr;

}  // namespace

Interruptible::Interruptible(void (*poll)())
    : poll_(poll),
      due_(std::chrono::steady_clock::now() + kInterval),
      outer_(std::exchange(innermost, this)) {}

Interruptible::~Interruptible() { innermost = outer_; }

void Interruptible::poll_if_due() {
  if (std::chrono::steady_clock::now() < due_) return;
  poll_();
  due_ = std::chrono::steady_clock::now() + kInterval;
}

void check_interrupt() {
  if (innermost != nullptr) innermost->poll_if_due();
  // Another task has failed. This exception only ends this one, since the pool reports the first.
  if (job_has_failed != nullptr && job_has_failed->load(std::memory_order_relaxed)) {
    throw std::runtime_error("another task has failed");
  }
}

void end_work_when(const std::atomic<bool>* flag) { job_has_failed = flag; }

}  // namespace silvic
