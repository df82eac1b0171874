// Divides a batch's leaves, and builds their children's histograms.
#include "cuda/block.cuh"
#include "cuda/leaf_jobs.hpp"

namespace silvic::cuda {

SILVIC_KERNEL(kThreads) partition_rows(const PartitionRows job) {
  Partition& task = task_of_block(job.tasks, job.n_tasks);
  const Remote<const Entry> from = task.from;
  const Column column = task.column;
  const std::uint8_t* goes_left = &job.sides[task.first_side];
  const unsigned first = (blockIdx.x - task.first_block) * kDealtRows;
  deal(first, min(first + kDealtRows, task.size), task.to.get(), task.size, task.n_moved.data(),
       [&](unsigned i) {
         const Entry entry = from[i];
         return Dealt{entry, goes_left[bin_in(column, entry.row)] != 0 ? Side::front : Side::back};
       });
}

// One word of a format's cells. Each word holds whole sums, so it can be added up alone.
struct CellWord {
  __device__ Word pack(IntegerGradient values) const {
    if (format.n_words() == 1) return format.pack<1>(Sums::of(values))[0];
    const auto cell = format.pack<2>(Sums::of(values));
    return is_second ? cell[1] : cell[0];
  }

  __device__ Sums unpack(Word word) const {
    if (format.n_words() == 1) return format.unpack<1>(&word);
    const Word cell[2] = {is_second ? 0 : word, is_second ? word : 0};
    return format.unpack<2>(cell);
  }

  CellFormat format;
  bool is_second;
};

// A thread adds four features (lanes) of one row, so a warp works on four rows at once. Each of the
// four rows starts with a different one of those features, so that no two threads of the warp ever
// use the same bank of shared memory.
__device__ inline void add_to_strip(const Strip& strip, const Entry* entries, unsigned n,
                                    CellWord word, Sums* out) {
  constexpr unsigned kQuads = kStripLanes / 4;
  const unsigned n_cells = strip.n_bins * kStripLanes;
  unsigned* low = shared<unsigned>();
  unsigned* high = low + n_cells;
  for (unsigned cell = threadIdx.x; cell < 2 * n_cells; cell += blockDim.x) low[cell] = 0;
  __syncthreads();

  const auto* quads = reinterpret_cast<const std::uint32_t*>(strip.bins.first.get());
  for (unsigned i = threadIdx.x; i < n * kQuads; i += blockDim.x) {
    const unsigned first_lane = i % kQuads * 4;
    if (first_lane >= strip.n_lanes) continue;
    const Entry entry = entries[i / kQuads];
    const std::uint32_t bins = quads[std::size_t{entry.row} * kQuads + i % kQuads];
    const Word value = word.pack(entry.values);
#pragma unroll
    for (unsigned turn = 0; turn < 4; ++turn) {
      const unsigned k = (turn + i / kQuads) % 4;
      const unsigned cell = (bins >> (8 * k) & 0xFF) * kStripLanes + first_lane + k;
      add_halves(low + cell, high + cell, value);
    }
  }
  __syncthreads();

  for (unsigned cell = threadIdx.x; cell < n_cells; cell += blockDim.x) {
    if (cell % kStripLanes >= strip.n_lanes) continue;
    add_atomically(out[cell], word.unpack(Word{high[cell]} << 32 | low[cell]));
  }
}

SILVIC_KERNEL(AddBlocks::kThreads) add_blocks(const AddBlocks job) {
  const Build task = task_of_block(job.tasks, job.n_tasks);
  const unsigned own = blockIdx.x - task.first_block;
  const Strip strip = job.strips[own % job.n_strips];
  const auto n_words = static_cast<unsigned>(job.format.n_words());
  const CellWord word{job.format, own / job.n_strips % n_words == 1};
  const unsigned first = own / job.n_strips / n_words * job.block_rows;
  const unsigned n = min(job.block_rows, task.size - first);
  Sums* out = &task.histogram[strip.first_cell];
  if (!strip.bins.is_wide) return add_to_strip(strip, &task.entries[first], n, word, out);

  for (unsigned i = threadIdx.x; i < n && !word.is_second; i += blockDim.x) {
    const Entry entry = task.entries[first + i];
    add_atomically(out[bin_in(strip.bins, entry.row)], Sums::of(entry.values));
  }
}

}  // namespace silvic::cuda
