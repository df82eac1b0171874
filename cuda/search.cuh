// From a batch's histograms to its best splits. A thread runs the CPU's search on one feature of
// one node. Neighbouring features' cells are interleaved, so a warp reads them together.
#include "cuda/block.cuh"
#include "cuda/leaf_jobs.hpp"

namespace silvic::cuda {

struct StridedBins {
  __device__ Sums through(std::size_t bin) const { return first[bin * stride]; }

  const Sums* first;
  std::size_t stride;
};

__device__ inline bool differ(Sums a, Sums b) {
  return a.gradient != b.gradient || a.hessian != b.hessian || a.count != b.count;
}

// Returns whether the sums come to the totals.
__device__ inline bool accumulate(const Accumulation task, const SearchedFeature& feature) {
  // Several cells are read before any is written, so that the reads overlap in time.
  constexpr std::size_t kAtOnce = 8;
  const std::size_t n_bins = feature.rule.n_bins;
  const std::size_t stride = feature.stride;
  Sums* built = &task.built[feature.first_cell];
  Sums* rest = task.rest.get() == nullptr ? nullptr : &task.rest[feature.first_cell];
  Sums running;
  for (std::size_t first = 0; first < n_bins; first += kAtOnce) {
    Sums own[kAtOnce];
    Sums of_parent[kAtOnce];
#pragma unroll
    for (std::size_t k = 0; k < kAtOnce; ++k) {
      if (first + k >= n_bins) continue;
      own[k] = built[(first + k) * stride];
      if (rest != nullptr) of_parent[k] = rest[(first + k) * stride];
    }
#pragma unroll
    for (std::size_t k = 0; k < kAtOnce; ++k) {
      if (first + k >= n_bins) continue;
      built[(first + k) * stride] = running = running + own[k];
      if (rest != nullptr) rest[(first + k) * stride] = of_parent[k] - running;
    }
  }
  if (rest != nullptr && differ(rest[(n_bins - 1) * stride], task.rest_totals)) return false;
  return !differ(running, task.built_totals);
}

SILVIC_KERNEL(AccumulateBins::kThreads) accumulate_bins(const AccumulateBins job) {
  for_each_in_grid(job.n_tasks * job.n_features, [&](std::size_t i) {
    if (!accumulate(job.tasks[i / job.n_features], job.features[i % job.n_features]))
      atomicAdd(&job.counts[0].n_wrong_totals, 1U);
  });
}

SILVIC_KERNEL(SearchFeatures::kThreads) search_features(const SearchFeatures job) {
  for_each_in_grid(job.n_nodes * job.n_features, [&](std::size_t i) {
    job.cuts[i] = {};
    if (job.is_offered.get() != nullptr && job.is_offered[i] == 0) return;
    const std::size_t n = i / job.n_features;
    const SearchedNode& node = job.nodes[n];
    const SearchedFeature feature = job.features[i % job.n_features];
    const StridedBins bins{&node.histogram[feature.first_cell], feature.stride};
    Level* levels = job.levels.get() + n * job.levels_per_node + feature.first_level;
    job.cuts[i] = search_feature(feature.rule, bins, node.gain, node.draws, levels, 0);
  });
}

// Needs 4 bytes of the block's memory for each thread.
SILVIC_KERNEL(kThreads) pick_splits(const PickSplits job) {
  const SearchFeatures& search = job.search;
  const auto n_features = static_cast<unsigned>(search.n_features);
  const Cut* cuts = &search.cuts[blockIdx.x * search.n_features];
  const auto better = [&](unsigned a, unsigned b) {
    return cuts[a].gain > cuts[b].gain || (cuts[a].gain == cuts[b].gain && a < b) ? a : b;
  };
  unsigned best = 0;
  for (unsigned f = threadIdx.x; f < n_features; f += blockDim.x) best = better(f, best);
  shared<unsigned>()[threadIdx.x] = best;
  __syncthreads();
  if (threadIdx.x > 0) return;

  for (unsigned thread = 1; thread < min(blockDim.x, n_features); ++thread)
    best = better(shared<unsigned>()[thread], best);
  Cut cut = cuts[best];
  const std::size_t first =
      blockIdx.x * search.levels_per_node + search.features[best].first_level + cut.first_level;
  cut.first_level = atomicAdd(&job.counts[0].n_levels, cut.n_levels);
  for (unsigned i = 0; i < cut.n_levels; ++i)
    job.levels[cut.first_level + i] = search.levels[first + i].bin;
  job.out[blockIdx.x] = {cut, best};
}

}  // namespace silvic::cuda
