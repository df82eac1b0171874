// Every function and constant of NVIDIA's driver that the host uses.
//
// The build doesn't include cuda.h, so no compiler checks these declarations. A test compares them
// with NVIDIA's.
#pragma once

#include <cstddef>

namespace silvic::cuda::api {

using Result = int;
using Handle = void*;  // a context, a module, a function or a stream
using Address = unsigned long long;

// clang-format off
#define SILVIC_CUDA_FUNCTIONS(FUNCTION)                                                    \
  FUNCTION(cuInit, unsigned)                                                               \
  FUNCTION(cuDriverGetVersion, int*)                                                       \
  FUNCTION(cuGetErrorString, Result, const char**)                                         \
  FUNCTION(cuDeviceGet, int*, int)                                                         \
  FUNCTION(cuDeviceGetName, char*, int, int)                                               \
  FUNCTION(cuDeviceGetAttribute, int*, int, int)                                           \
  FUNCTION(cuDevicePrimaryCtxRetain, Handle*, int)                                         \
  FUNCTION(cuCtxPushCurrent_v2, Handle)                                                    \
  FUNCTION(cuCtxPopCurrent_v2, Handle*)                                                    \
  FUNCTION(cuModuleLoadData, Handle*, const void*)                                         \
  FUNCTION(cuModuleUnload, Handle)                                                         \
  FUNCTION(cuModuleGetFunction, Handle*, Handle, const char*)                              \
  FUNCTION(cuFuncGetAttribute, int*, int, Handle)                                          \
  FUNCTION(cuFuncSetAttribute, Handle, int, int)                                           \
  FUNCTION(cuStreamCreate, Handle*, unsigned)                                              \
  FUNCTION(cuStreamDestroy_v2, Handle)                                                     \
  FUNCTION(cuStreamSynchronize, Handle)                                                    \
  FUNCTION(cuMemGetInfo_v2, std::size_t*, std::size_t*)                                    \
  FUNCTION(cuMemAlloc_v2, Address*, std::size_t)                                           \
  FUNCTION(cuMemFree_v2, Address)                                                          \
  FUNCTION(cuMemAllocHost_v2, void**, std::size_t)                                         \
  FUNCTION(cuMemFreeHost, void*)                                                           \
  FUNCTION(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle)                \
  FUNCTION(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle)                      \
  FUNCTION(cuMemsetD8Async, Address, unsigned char, std::size_t, Handle)                   \
  FUNCTION(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned,       \
           unsigned, unsigned, Handle, void**, void**)
// clang-format on

inline constexpr int CUDA_ERROR_OUT_OF_MEMORY = 2;
inline constexpr int CUDA_ERROR_NOT_INITIALIZED = 3;
inline constexpr int CUDA_ERROR_STUB_LIBRARY = 34;
inline constexpr int CUDA_ERROR_NO_DEVICE = 100;
inline constexpr int CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
inline constexpr int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
inline constexpr int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
inline constexpr int CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
inline constexpr int CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
inline constexpr int CU_STREAM_NON_BLOCKING = 1;

}  // namespace silvic::cuda::api
