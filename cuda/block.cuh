// What the threads of one block do together.
//
// The kernels use only barriers and atomics, and take blocks of any size. So an emulator can run
// them as they are.
#pragma once

#define SILVIC_KERNELS
#include "cuda/row_jobs.hpp"

#define SILVIC_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)

// As many bytes as the launch asked for.
extern __shared__ unsigned long long block_memory[];

namespace silvic::cuda {

template <class T>
__device__ T* shared() {
  return reinterpret_cast<T*>(block_memory);
}

// Calls `use` on this thread's share of the numbers below `n`.
template <class Use>
__device__ void for_each_in_grid(std::size_t n, const Use& use) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += step) use(i);
}

// Returns which of the launch's `n` tasks this block of threads works on.
template <class Task>
__device__ Task& task_of_block(Remote<Task> tasks, unsigned n) {
  unsigned low = 0;
  while (n - low > 1) {
    const unsigned middle = (low + n) / 2;
    (tasks[middle].first_block <= blockIdx.x ? low : n) = middle;
  }
  return tasks[low];
}

__device__ inline void add_atomically(std::int64_t& to, std::int64_t value) {
  if (value != 0) atomicAdd(reinterpret_cast<unsigned long long*>(&to), value);
}

__device__ inline void add_atomically(Sums& to, Sums value) {
  add_atomically(to.gradient, value.gradient);
  add_atomically(to.hessian, value.hessian);
  add_atomically(to.count, value.count);
}

// A block's memory has no quick 64-bit atomic add. So the halves are added one by one, the second
// with the carry.
__device__ inline void add_halves(unsigned* low, unsigned* high, std::uint64_t value) {
  const auto own = static_cast<unsigned>(value);
  const unsigned before = atomicAdd(low, own);
  const unsigned rest = static_cast<unsigned>(value >> 32) + (before + own < before ? 1 : 0);
  if (rest != 0) atomicAdd(high, rest);
}

// Joins all threads' values into `tally`: the first `n_largest` by their maximum, and the others by
// their sum. Needs 8 bytes of the block's memory for each value of each thread.
template <std::size_t N>
__device__ void add_to_tally(Remote<std::int64_t> tally, const std::array<std::int64_t, N>& own,
                             unsigned n_largest) {
  static_assert(N <= kTallies);
  std::int64_t* all = shared<std::int64_t>();
  for (unsigned j = 0; j < N; ++j) all[threadIdx.x * N + j] = own[j];
  __syncthreads();
  for (unsigned j = threadIdx.x; j < N; j += blockDim.x) {
    std::int64_t joined = 0;
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
      const std::int64_t value = all[thread * N + j];
      joined = j >= n_largest ? joined + value : value > joined ? value : joined;
    }
    if (j < n_largest) {
      atomicMax(reinterpret_cast<long long*>(&tally[j]), joined);
    } else {
      add_atomically(tally[j], joined);
    }
  }
}

enum class Side : unsigned { front, back, neither };

struct Dealt {
  Entry entry;
  Side side;
};

// Writes `make(i)`, for i from `begin` to `end`, to the front or the back of `out`. A block counts
// its entries of each side, then reserves room for them all at once in `n_dealt`. Their order
// depends on timing, which integer sums don't notice. Needs 16 bytes of the block's memory.
template <class Make>
__device__ void deal(unsigned begin, unsigned end, Entry* out, unsigned out_size, unsigned* n_dealt,
                     const Make& make) {
  constexpr unsigned kEach = kDealtRows / kThreads;
  unsigned* counts = shared<unsigned>();
  unsigned* starts = counts + 2;
  for (; begin < end; begin += kEach * blockDim.x) {
    if (threadIdx.x == 0) counts[0] = counts[1] = 0;
    __syncthreads();
    Dealt own[kEach];
    unsigned places[kEach];
#pragma unroll
    for (unsigned k = 0; k < kEach; ++k) {
      const unsigned i = begin + k * blockDim.x + threadIdx.x;
      own[k] = i < end ? make(i) : Dealt{{}, Side::neither};
    }
#pragma unroll
    for (unsigned k = 0; k < kEach; ++k) {
      places[k] = 0;
      if (own[k].side == Side::front) places[k] = atomicAdd(&counts[0], 1U);
      if (own[k].side == Side::back) places[k] = atomicAdd(&counts[1], 1U);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      for (unsigned side = 0; side < 2; ++side)
        starts[side] = atomicAdd(&n_dealt[side], counts[side]);
    }
    __syncthreads();
#pragma unroll
    for (unsigned k = 0; k < kEach; ++k) {
      if (own[k].side == Side::front) out[starts[0] + places[k]] = own[k].entry;
      if (own[k].side == Side::back) out[out_size - 1 - (starts[1] + places[k])] = own[k].entry;
    }
  }
}

__device__ inline unsigned bin_in(const Column& column, std::size_t row) {
  if (column.is_wide) return reinterpret_cast<const Bin*>(column.first.get())[row];
  return column.first[row * kStripLanes];
}

}  // namespace silvic::cuda
