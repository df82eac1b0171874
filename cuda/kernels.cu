// All kernels, as the one module that the host loads.
#include "cuda/histograms.cuh"
#include "cuda/losses.cuh"
#include "cuda/rows.cuh"
#include "cuda/search.cuh"
