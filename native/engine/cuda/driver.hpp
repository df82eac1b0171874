// NVIDIA's driver, opened at run time.
//
// Nothing links against it, so this code loads on a machine without one, and tests can put a
// stand-in in its place.
#pragma once

#include <string>

#include "backend/gpu.hpp"
#include "engine/cuda/api.hpp"

namespace silvic::cuda {

struct Driver {
  // Opens and starts the system's library, or else the one at `stand_in`. It is never closed.
  explicit Driver(const std::string& stand_in);

  // Unless the result is success, throws that it could not do `what`, and why.
  void check(api::Result result, const std::string& what) const;

#define SILVIC_DECLARE_FUNCTION(name, ...) api::Result (*name)(__VA_ARGS__) = nullptr;
  using Result = api::Result;
  using Handle = api::Handle;
  using Address = api::Address;
  SILVIC_CUDA_FUNCTIONS(SILVIC_DECLARE_FUNCTION)
#undef SILVIC_DECLARE_FUNCTION
};

}  // namespace silvic::cuda
