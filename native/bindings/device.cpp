// The GPUs' options and errors, and their self-test.
#include "backend/metal/metal.hpp"
#include "bindings/bindings.hpp"
#include "engine/cuda/image.hpp"
#include "engine/self_test.hpp"

namespace silvic::bindings {

void bind_device(py::module_& module) {
  const auto& device_error =
      py::register_exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  py::register_exception<NoDeviceError>(module, "NoDeviceError", device_error);
  py::class_<GpuOptions>(module, "GpuOptions")
      .def(py::init([](std::string device, std::string stand_in) {
             return GpuOptions{std::move(device), std::move(stand_in)};
           }),
           py::arg("device"), py::arg("stand_in") = "")
      .def_readwrite("stand_in", &GpuOptions::stand_in)
      .def_readwrite("wanted_blocks", &GpuOptions::wanted_blocks)
      .def_readwrite("cpu_cutoff", &GpuOptions::cpu_cutoff)
      .def_readwrite("shelf_bytes", &GpuOptions::shelf_bytes)
      .def_readwrite("updates_per_command", &GpuOptions::updates_per_command);
  module.attr("CUDA_VERSION") = cuda::kImage == nullptr ? 0 : cuda::kToolkitVersion;
  module.def("is_forked_on_macos", metal::is_forked);
  module.def("gpu_self_test", [](const GpuOptions& options) {
    const GpuFacts facts = interruptibly([&] { return self_test(options); });
    return std::pair(facts.name, facts.shares_memory);
  });
}

}  // namespace silvic::bindings
