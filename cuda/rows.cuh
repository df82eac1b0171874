// The passes over all rows that come before and after a tree's search.
#include "cuda/block.cuh"

namespace silvic::cuda {

__device__ inline bool is_in(const BagDraw& bag, Remote<const Row> ids, std::size_t row) {
  return bag.is_for_all() || bag.contains(ids[row]);
}

SILVIC_KERNEL(kThreads) draw_rows(const DrawRows job) {
  Sums sums;
  std::int64_t n_in_bag = 0;
  const auto make = [&](Row row) -> Dealt {
    const Row id = job.ids[row];
    auto [gradient, hessian] = job.derivatives[row];
    if (!is_in(job.bag, job.ids, row)) return {{}, Side::neither};
    ++n_in_bag;
    if (!job.chances.is_for_all) {
      if (!job.chances.draws(gradient, hessian, job.for_sample.of_row(id)))
        return {{}, Side::neither};
      const double weight = job.chances.weight(gradient, hessian);
      gradient *= weight;
      hessian *= weight;
    }
    const Entry entry{row, round_row(gradient, hessian, job.scales, job.for_rounding.of_row(id))};
    sums = sums + Sums::of(entry.values);
    return {entry, Side::front};
  };
  const unsigned first = blockIdx.x * kDealtRows;
  const auto n_rows = static_cast<unsigned>(job.n_rows);
  // The tally's last word is otherwise unused, and serves to count the entries.
  deal(first, min(first + kDealtRows, n_rows), job.out.get(), n_rows,
       reinterpret_cast<unsigned*>(&job.tally[kTallies - 1]), make);
  __syncthreads();
  add_to_tally<4>(job.tally, {sums.gradient, sums.hessian, sums.count, n_in_bag}, 0);
}

SILVIC_KERNEL(kThreads) route_rows(const RouteRows job) {
  for_each_in_grid(job.n_rows, [&](std::size_t row) {
    std::int32_t at = job.root;
    while (at >= 0) {
      const Fork fork = job.forks[at];
      const unsigned bin = bin_in(job.columns[fork.feature], row);
      at = job.sides[fork.first_side + bin] != 0 ? fork.left : fork.right;
    }
    job.leaves[row] = ~at;
  });
}

SILVIC_KERNEL(kThreads) sum_leaves(const SumLeaves job) {
  constexpr unsigned kHalves = sizeof(Sums) / sizeof(unsigned);
  unsigned* halves = shared<unsigned>();
  for (unsigned i = threadIdx.x; i < job.n_shared * kHalves; i += blockDim.x) halves[i] = 0;
  __syncthreads();
  for_each_in_grid(job.n_rows, [&](std::size_t row) {
    if (!is_in(job.bag, job.ids, row)) return;
    const Derivatives own = job.derivatives[row];
    const Sums sums{job.gradient_grid.encode(own.gradient), job.hessian_grid.encode(own.hessian),
                    1};
    const LeafId leaf = job.leaves[row];
    if (leaf >= job.n_shared) return add_atomically(job.out[leaf], sums);
    unsigned* total = halves + leaf * kHalves;
    add_halves(total, total + 1, sums.gradient);
    add_halves(total + 2, total + 3, sums.hessian);
    atomicAdd(total + 4, 1U);
  });
  __syncthreads();
  for (unsigned leaf = threadIdx.x; leaf < job.n_shared; leaf += blockDim.x) {
    const auto whole = [&](unsigned i) {
      const unsigned* pair = halves + leaf * kHalves + 2 * i;
      return static_cast<std::int64_t>(std::uint64_t{pair[1]} << 32 | pair[0]);
    };
    add_atomically(job.out[leaf], {whole(0), whole(1), whole(2)});
  }
}

SILVIC_KERNEL(kThreads) add_to_scores(const AddToScores job) {
  for_each_in_grid(job.n_rows,
                   [&](std::size_t row) { job.scores[row] += job.value_of_leaf[job.leaves[row]]; });
}

}  // namespace silvic::cuda
