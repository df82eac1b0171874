// Runs Metal's kernels on an NVIDIA GPU, in place of the emulator. A dispatch copies its buffers
// there and back.
#pragma once

#include <cstdint>
#include <map>

#include "dispatch.hpp"

using uint = unsigned;
using ulong = unsigned long;
enum memory_order { memory_order_relaxed };
enum class mem_flags { mem_threadgroup };

struct atomic_uint {
  uint value;
};

__device__ inline void threadgroup_barrier(mem_flags) { __syncthreads(); }

__device__ inline uint atomic_load_explicit(volatile atomic_uint* cell, memory_order) {
  return cell->value;
}

__device__ inline void atomic_store_explicit(volatile atomic_uint* cell, uint value, memory_order) {
  cell->value = value;
}

__device__ inline uint atomic_fetch_add_explicit(atomic_uint* cell, uint value, memory_order) {
  return atomicAdd(&cell->value, value);
}

struct Bound {
  Region buffers[31];
};

__device__ inline Thread thread_of(const Bound& bound) {
  extern __shared__ unsigned long long block_memory[];
  return {bound.buffers, reinterpret_cast<char*>(block_memory), blockIdx.x, gridDim.x, threadIdx.x,
          blockDim.x};
}

// The runtime remembers any error until it is asked.
inline Outcome launch(void (*kernel)(Bound), const Dispatch& dispatch) {
  Bound bound;
  std::map<char*, Region> copies;  // a buffer may be bound twice
  for (unsigned long i = 0; i < dispatch.n_buffers; ++i) {
    const Region buffer = dispatch.buffers[i];
    Region& copy = copies[buffer.data];
    if (copy.size < buffer.size) {
      cudaMalloc(&copy.data, copy.size = buffer.size);
      cudaMemcpy(copy.data, buffer.data, copy.size, cudaMemcpyHostToDevice);
    }
    bound.buffers[i] = copy;
  }
  kernel<<<dispatch.n_groups, dispatch.n_threads, dispatch.threadgroup_bytes>>>(bound);
  for (const auto& [original, copy] : copies) {
    if (copy.size > 0) cudaMemcpy(original, copy.data, copy.size, cudaMemcpyDeviceToHost);
    cudaFree(copy.data);
  }
  const cudaError_t error = cudaGetLastError();
  return {error == cudaSuccess ? nullptr : cudaGetErrorString(error)};
}
