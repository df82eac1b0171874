#include "engine/cuda/driver.hpp"

#include "engine/cuda/cuda.hpp"
#include "engine/cuda/image.hpp"
#include "platform/platform.hpp"

namespace silvic::cuda {
namespace {

template <class Pointer>
void look_up(void* library, const char* name, Pointer& out) {
  out = reinterpret_cast<Pointer>(platform::find_function(library, name));
  if (out == nullptr)
    throw DeviceError(std::string("the NVIDIA driver is too old: it lacks ") + name);
}

}  // namespace

Driver::Driver(const std::string& stand_in) {
  if (kImage == nullptr && stand_in.empty()) throw NoDeviceError(kNoKernels);
  void* library = platform::open_library(stand_in.empty() ? "libcuda.so.1" : stand_in.c_str());
  if (library == nullptr) throw NoDeviceError("this system has no NVIDIA driver");
#define SILVIC_LOOK_UP(name, ...) look_up(library, #name, name);
  SILVIC_CUDA_FUNCTIONS(SILVIC_LOOK_UP)
#undef SILVIC_LOOK_UP

  const Result started = cuInit(0);
  if (started == api::CUDA_ERROR_NO_DEVICE || started == api::CUDA_ERROR_STUB_LIBRARY)
    throw NoDeviceError("the NVIDIA driver finds no GPU");
  if (started == api::CUDA_ERROR_NOT_INITIALIZED)
    throw DeviceError(
        "the NVIDIA driver does not start, as in a process forked from one that used it");
  check(started, "start the NVIDIA driver");
  int version = 0;
  check(cuDriverGetVersion(&version), "ask for the driver's version");
  if (version / 1000 < kToolkitVersion) {
    throw DeviceError("the NVIDIA driver is too old: it supports CUDA " +
                      std::to_string(version / 1000) + ", and this build needs CUDA " +
                      std::to_string(kToolkitVersion));
  }
}

void Driver::check(Result result, const std::string& what) const {
  if (result == 0) return;
  const char* cause = nullptr;
  if (cuGetErrorString(result, &cause) != 0 || cause == nullptr) cause = "unknown error";
  throw DeviceError("could not " + what + ": " + cause + " (" + std::to_string(result) + ")");
}

}  // namespace silvic::cuda
