// The histograms of a batch of leaves, on all dense features. Follows common.metal.

// Metal has no 64-bit atomic add. So the halves are added one by one, the second with the carry.
template <typename Pointer>
inline void add_halves(Pointer low, Pointer high, ulong value) {
  const uint before = atomic_fetch_add_explicit(low, uint(value), memory_order_relaxed);
  const uint rest = uint(value >> 32) + (before + uint(value) < before ? 1U : 0U);
  if (rest != 0) atomic_fetch_add_explicit(high, rest, memory_order_relaxed);
}

inline ulong packed_row(constant Packing& packing, uint gradient, uint hessian) {
  return (ulong(long(int(gradient * packing.has_gradient))) << packing.gradient_shift) +
         (ulong(hessian * packing.has_hessian) << packing.hessian_shift) +
         ulong(min(packing.count_bits, 1U));
}

inline ulong low_bits(ulong value, uint n) { return value & ((ulong(1) << n) - 1); }

// `sums` has the halves of a bin's gradient, Hessian and count.
inline void empty_cell(constant Packing& packing, ulong cell, device atomic_uint* sums) {
  if (cell == 0) return;
  if (packing.has_gradient != 0) {
    add_halves(&sums[0], &sums[1], ulong(long(cell) >> packing.gradient_shift));
  }
  if (packing.count_bits != 0) {
    add_halves(&sums[2], &sums[3], low_bits(cell >> packing.hessian_shift, packing.hessian_bits));
    add_halves(&sums[4], &sums[5], low_bits(cell, packing.count_bits));
  }
}

// `cells` has all low halves, then all high ones.
inline void add_row(device const Pass& pass,
                    device const uint* words,
                    ulong value,
                    threadgroup atomic_uint* cells) {
  const uint n_cells = pass.n_cells;
  for (uint w = pass.first_word; w < pass.end_word; ++w) {
    const uint word = words[w];
    for (uint k = 0; k < 4; ++k) {
      const uint first_cell = pass.first_cell[4 * w + k];
      if (first_cell == kNoCell) continue;
      const uint cell = first_cell + ((word >> (8 * k)) & 0xFFU);
      add_halves(&cells[cell], &cells[n_cells + cell], value);
    }
  }
}

// Each threadgroup adds one block of a child's rows to the cells of one pass, and then adds those
// to `sums`. It reads the child's size from `moved`, which the partition kernel wrote, so the host
// need not wait between the two kernels.
kernel void add_blocks(constant HistogramJob& job [[buffer(0)]],
                       device const Child* children [[buffer(1)]],
                       device const Pass* passes [[buffer(2)]],
                       device const RowRange* ranges [[buffer(3)]],
                       device const uint* moved [[buffer(4)]],
                       device const uint* order [[buffer(5)]],
                       device const uint* gradients [[buffer(6)]],
                       device atomic_uint* sums [[buffer(7)]],
                       device const uint* shelf0 [[buffer(8)]],
                       device const uint* shelf1 [[buffer(9)]],
                       device const uint* shelf2 [[buffer(10)]],
                       device const uint* shelf3 [[buffer(11)]],
                       device const uint* shelf4 [[buffer(12)]],
                       device const uint* shelf5 [[buffer(13)]],
                       device const uint* shelf6 [[buffer(14)]],
                       device const uint* shelf7 [[buffer(15)]],
                       threadgroup atomic_uint* cells [[threadgroup(0)]],
                       uint group_in_grid [[threadgroup_position_in_grid]],
                       uint lane [[thread_position_in_threadgroup]],
                       uint n_lanes [[threads_per_threadgroup]]) {
  device const uint* shelves[kMaxShelves] = {shelf0, shelf1, shelf2, shelf3,
                                             shelf4, shelf5, shelf6, shelf7};
  const uint group_index = job.first_group + group_in_grid;
  device const Child& child = children[task_of(children, job.n_children, group_index)];
  const uint own = group_index - child.first_group;
  device const Pass& pass = passes[own % job.n_passes];
  constant Packing& packing = job.packings[own / job.n_passes % job.n_packings];
  const uint first = own / job.n_passes / job.n_packings * job.block_rows;
  const uint last = first + job.block_rows;
  const uint n_cells = pass.n_cells;

  for (uint cell = lane; cell < 2 * n_cells; cell += n_lanes) {
    atomic_store_explicit(&cells[cell], 0U, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  // The block is a stretch of the child's rows in all slices, joined end to end.
  uint i = first + lane;
  uint n_before = 0;
  for (uint r = child.first_range; r < child.first_range + job.n_slices && i < last; ++r) {
    const uint n_left = moved[2 * r];
    const uint begin = ranges[r].begin + (child.is_right != 0 ? n_left : 0U);
    const uint size = child.is_right != 0 ? ranges[r].size - n_left : n_left;
    for (; i < min(last, n_before + size); i += n_lanes) {
      const uint row = order[begin + (i - n_before)];
      const Address at = address_of(row, job.shelving, pass.words);
      const ulong value = packed_row(packing, gradients[2 * row], gradients[2 * row + 1]);
      add_row(pass, shelves[at.shelf] + at.word, value, cells);
    }
    n_before += size;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint cell = lane; cell < n_cells; cell += n_lanes) {
    const ulong low = atomic_load_explicit(&cells[cell], memory_order_relaxed);
    const ulong high = atomic_load_explicit(&cells[n_cells + cell], memory_order_relaxed);
    empty_cell(packing, (high << 32) | low, sums + 6 * (child.first_sum + pass.first_sum + cell));
  }
}
