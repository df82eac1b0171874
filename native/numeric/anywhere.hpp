// Marks the arithmetic that the CPU's code and the CUDA kernels both compile. It has this one
// source, and rounds every operation as written, so both come to the same model.
#pragma once

#ifdef __CUDACC__
#define SILVIC_ANYWHERE __host__ __device__
#else
#define SILVIC_ANYWHERE
#endif

// Marks a loop for `vectorized`, and what it calls: they must be inlined to take on its target.
#define SILVIC_LOOP [[gnu::always_inline]] SILVIC_ANYWHERE inline
