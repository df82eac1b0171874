#include "bindings/gil.hpp"

#include <chrono>
#include <thread>

namespace silvic::bindings {
namespace {

// `call` is one of Python's C functions, so only the end of the thread can unwind it. Inlined into
// a destructor, this would lose the guard's clean-up to std::terminate.
template <class Call>
[[gnu::noinline]] auto sleeping_if_ended(const Call& call) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      if (has_returned) return;
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  const auto result = call();
  guard.has_returned = true;
  return result;
}

}  // namespace

GilReleased::GilReleased() : state_(PyEval_SaveThread()) {}

GilReleased::~GilReleased() {
  sleeping_if_ended([&] {
    PyEval_RestoreThread(state_);
    return true;
  });
}

GilHeld::GilHeld() : state_(sleeping_if_ended(PyGILState_Ensure)) {}

pybind11::object call_python(const pybind11::handle& function, const pybind11::tuple& arguments) {
  PyObject* result =
      sleeping_if_ended([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

void handle_signals() {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

}  // namespace silvic::bindings
