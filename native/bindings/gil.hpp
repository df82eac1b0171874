// Releasing Python's lock, and taking it back.
//
// Once the interpreter shuts down, Python ends any other thread that asks for the lock. It does so
// by unwinding the thread's stack, which would abort the process in C++ frames. So such a thread
// sleeps here until the process ends, as it does by itself from Python 3.14 on.
#pragma once

#include <pybind11/pybind11.h>

#include "parallel/interrupt.hpp"
#include "parallel/threads.hpp"

namespace silvic::bindings {

class GilReleased {
 public:
  GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* state_;
};

// For a thread that entered the core from Python, whether or not it has released the lock.
class GilHeld {
 public:
  GilHeld();
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Needs the lock. Python code may release it and ask for it again.
pybind11::object call_python(const pybind11::handle& function, const pybind11::tuple& arguments);

// Runs Python's signal handlers, and throws what they raise.
void handle_signals();

// Runs `work`, which must not touch Python objects, while other Python threads may run.
template <class Work>
auto without_gil(const Work& work) {
  claim_thread_storage();
  const GilReleased released;
  return work();
}

// The same for work that Ctrl-C may stop at any point.
template <class Work>
auto interruptibly(const Work& work) {
  return without_gil([&] {
    const Interruptible scope(handle_signals);
    return work();
  });
}

}  // namespace silvic::bindings
