// The kernels in cuda/, as nvcc compiled them when this library was built.
#pragma once

namespace silvic::cuda {

// Null if the build had no nvcc.
extern const void* const kImage;
// That toolkit's major version, which the driver must reach.
extern const int kToolkitVersion;

}  // namespace silvic::cuda
