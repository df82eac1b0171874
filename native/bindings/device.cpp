// The choice of back end, and Metal's self-test.
#include "backend/cpu/cpu_backend.hpp"
#include "backend/metal/self_test.hpp"
#include "bindings/bindings.hpp"

namespace silvic::bindings {

std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads,
                                      const py::object& metal_options) {
  if (metal_options.is_none()) return std::make_unique<cpu::CpuBackend>(data, threads);
  const auto options = metal_options.cast<metal::Options>();
  return without_gil([&] { return std::make_unique<metal::MetalBackend>(data, threads, options); });
}

void bind_device(py::module_& module) {
  const auto& device_error =
      py::register_exception<metal::DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  py::register_exception<metal::NoDeviceError>(module, "NoDeviceError", device_error);
  py::class_<metal::Options>(module, "MetalOptions")
      .def(py::init<>())
      .def_readwrite("stand_in", &metal::Options::stand_in)
      .def_readwrite("cpu_cutoff", &metal::Options::cpu_cutoff)
      .def_readwrite("slice_rows", &metal::Options::slice_rows);
  module.def("metal_self_test", [](const metal::Options& options) {
    return without_gil([&] { return metal::self_test(options); });
  });
}

}  // namespace silvic::bindings
