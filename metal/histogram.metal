// Histograms of one dense feature group over one slice's rows. Follows jobs.h.

// The host doesn't wait to learn a child's size: the partition leaves it in `moved`.
inline RowRange rows_of(constant HistogramJob& job, device const uint* moved) {
  const uint begin = job.range.begin;
  if (job.part == kLeftRows) return RowRange{begin, moved[0]};
  if (job.part == kRightRows) return RowRange{begin + moved[0], job.range.size - moved[0]};
  return RowRange{begin, job.range.size};
}

// Each threadgroup adds one block of rows into one plane of cells, and copies them to `partials`.
kernel void add_blocks(constant HistogramJob& job [[buffer(0)]],
                       device const uint* moved [[buffer(1)]],
                       device const uint* order [[buffer(2)]],
                       device const uint* bins [[buffer(3)]],
                       device const uint* gradients [[buffer(4)]],
                       device uint* partials [[buffer(5)]],
                       threadgroup atomic_uint* cells [[threadgroup(0)]],
                       uint group_index [[threadgroup_position_in_grid]],
                       uint lane [[thread_position_in_threadgroup]],
                       uint n_lanes [[threads_per_threadgroup]]) {
  const RowRange rows = rows_of(job, moved);
  const uint plane = group_index % job.n_planes;
  const uint first = group_index / job.n_planes * kBlockRows;
  if (first >= rows.size) return;  // the same for every thread of the group
  const uint last = min(first + kBlockRows, rows.size);
  const uint n_cells = job.n_cells;

  for (uint cell = lane; cell < n_cells; cell += n_lanes) {
    atomic_store_explicit(&cells[cell], 0U, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint of_hessian = job.limbs[plane].of_hessian;
  const uint bias = of_hessian != 0 ? 0U : job.gradient_bias;
  for (uint i = first + lane; i < last; i += n_lanes) {
    const uint row = order[rows.begin + i] - job.first_row;
    const uint value = gradients[2 * row + of_hessian] + bias;
    const uint limb = (value >> job.limbs[plane].shift) & job.limbs[plane].mask;
    const uint packed_value = plane == 0 ? (limb << kCountBits) | 1U : limb;
    for (uint w = 0; w < job.row_words; ++w) {
      const uint word = bins[row * job.row_words + w];
      for (uint k = 0; k < 4; ++k) {
        const uint first_cell = job.first_cell[4 * w + k];
        if (first_cell == kNoCell) continue;
        const uint cell = first_cell + ((word >> (8 * k)) & 0xFFU);
        atomic_fetch_add_explicit(&cells[cell], packed_value, memory_order_relaxed);
      }
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint cell = lane; cell < n_cells; cell += n_lanes) {
    partials[group_index * n_cells + cell] =
        atomic_load_explicit(&cells[cell], memory_order_relaxed);
  }
}

// Each thread joins one cell's limbs over all blocks, and adds the gradient, the Hessian and the
// count to `sums`. Metal has no 64-bit atomic add, which is why this is a pass of its own.
kernel void reduce_blocks(constant HistogramJob& job [[buffer(0)]],
                          device const uint* moved [[buffer(1)]],
                          device const uint* partials [[buffer(2)]],
                          device long* sums [[buffer(3)]],
                          uint cell [[thread_position_in_grid]]) {
  if (cell >= job.n_cells) return;
  const uint n_blocks = (rows_of(job, moved).size + kBlockRows - 1) / kBlockRows;
  long gradient = 0;
  long hessian = 0;
  long count = 0;
  for (uint plane = 0; plane < job.n_planes; ++plane) {
    long limb = 0;
    for (uint block = 0; block < n_blocks; ++block) {
      const uint word = partials[(block * job.n_planes + plane) * job.n_cells + cell];
      limb += long(plane == 0 ? word >> kCountBits : word);
      count += long(plane == 0 ? word & kBlockRows : 0U);
    }
    if (job.limbs[plane].of_hessian != 0) {
      hessian += limb << job.limbs[plane].shift;
    } else {
      gradient += limb << job.limbs[plane].shift;
    }
  }
  const uint at = 3 * (job.first_sum + cell);
  sums[at] += gradient - count * long(job.gradient_bias);
  sums[at + 1] += hessian;
  sums[at + 2] += count;
}
