// Moves the rows of one range that go left to its front, and the others to its back. Follows
// jobs.h. Their order depends on timing, which integer sums don't notice.

// Reads `order` and writes `spare`. A threadgroup counts its rows of either side in `tally`, then
// reserves room for all of them at once. `moved` starts at zero.
kernel void partition_rows(constant PartitionJob& job [[buffer(0)]],
                           device atomic_uint* moved [[buffer(1)]],
                           device const uint* order [[buffer(2)]],
                           device const uchar* bins [[buffer(3)]],
                           device uint* spare [[buffer(4)]],
                           threadgroup atomic_uint* tally [[threadgroup(0)]],
                           uint position [[thread_position_in_grid]],
                           uint lane [[thread_position_in_threadgroup]]) {
  if (lane == 0) {
    atomic_store_explicit(&tally[0], 0U, memory_order_relaxed);
    atomic_store_explicit(&tally[1], 0U, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint first = min(position * kRowsPerThread, job.range.size);
  const uint n_rows = min(first + kRowsPerThread, job.range.size) - first;
  uint sides = 0;
  uint n_left = 0;
  for (uint i = 0; i < n_rows; ++i) {
    const uint row = order[job.range.begin + first + i] - job.first_row;
    const uint bin = bins[row * job.row_bytes + job.column];
    const uint goes_left = (job.left_bins[bin / 32] >> (bin % 32)) & 1U;
    sides |= goes_left << i;
    n_left += goes_left;
  }
  uint left = atomic_fetch_add_explicit(&tally[0], n_left, memory_order_relaxed);
  uint right = atomic_fetch_add_explicit(&tally[1], n_rows - n_left, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  if (lane == 0) {
    for (uint side = 0; side < 2; ++side) {
      const uint wanted = atomic_load_explicit(&tally[side], memory_order_relaxed);
      const uint start = atomic_fetch_add_explicit(&moved[side], wanted, memory_order_relaxed);
      atomic_store_explicit(&tally[side], start, memory_order_relaxed);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  left += atomic_load_explicit(&tally[0], memory_order_relaxed);
  right += atomic_load_explicit(&tally[1], memory_order_relaxed);
  for (uint i = 0; i < n_rows; ++i) {
    const uint to = ((sides >> i) & 1U) != 0 ? left++ : job.range.size - 1 - right++;
    spare[job.range.begin + to] = order[job.range.begin + first + i];
  }
}

// Brings the range back to `order`, where the CPU looks for it too.
kernel void copy_rows(constant PartitionJob& job [[buffer(0)]],
                      device const uint* spare [[buffer(1)]],
                      device uint* order [[buffer(2)]],
                      uint position [[thread_position_in_grid]]) {
  if (position >= job.range.size) return;
  order[job.range.begin + position] = spare[job.range.begin + position];
}
