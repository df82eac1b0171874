// In each of a batch's ranges, moves the rows that go left to the front and the others to the back.
// Their order depends on timing, which integer sums don't notice. Follows common.metal.

// Reads `order` and writes `spare`. A threadgroup counts its rows of either side in `tally`, then
// reserves room for all of them at once. `moved` has two counts a range, which start at zero.
kernel void partition_rows(constant PartitionJob& job [[buffer(0)]],
                           device const RowRange* ranges [[buffer(1)]],
                           device const SplitRule* rules [[buffer(2)]],
                           device atomic_uint* moved [[buffer(3)]],
                           device const uint* order [[buffer(4)]],
                           device uint* spare [[buffer(5)]],
                           device const uint* shelf0 [[buffer(6)]],
                           device const uint* shelf1 [[buffer(7)]],
                           device const uint* shelf2 [[buffer(8)]],
                           device const uint* shelf3 [[buffer(9)]],
                           device const uint* shelf4 [[buffer(10)]],
                           device const uint* shelf5 [[buffer(11)]],
                           device const uint* shelf6 [[buffer(12)]],
                           device const uint* shelf7 [[buffer(13)]],
                           threadgroup atomic_uint* tally [[threadgroup(0)]],
                           uint group_index [[threadgroup_position_in_grid]],
                           uint lane [[thread_position_in_threadgroup]],
                           uint n_lanes [[threads_per_threadgroup]]) {
  device const uint* shelves[kMaxShelves] = {shelf0, shelf1, shelf2, shelf3,
                                             shelf4, shelf5, shelf6, shelf7};
  if (lane == 0) {
    atomic_store_explicit(&tally[0], 0U, memory_order_relaxed);
    atomic_store_explicit(&tally[1], 0U, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint r = task_of(ranges, job.n_ranges, group_index);
  device const RowRange& range = ranges[r];
  device const SplitRule& rule = rules[range.rule];
  const uint position = (group_index - range.first_group) * n_lanes + lane;
  const uint first = min(position * kRowsPerThread, range.size);
  const uint n_rows = min(first + kRowsPerThread, range.size) - first;
  uint sides = 0;
  uint n_left = 0;
  for (uint i = 0; i < n_rows; ++i) {
    const Address at = address_of(order[range.begin + first + i], job.shelving, rule.words);
    const uint word = shelves[at.shelf][at.word + rule.column / 4];
    const uint bin = (word >> (8 * (rule.column % 4))) & 0xFFU;
    const uint goes_left = (rule.left_bins[bin / 32] >> (bin % 32)) & 1U;
    sides |= goes_left << i;
    n_left += goes_left;
  }
  uint left = atomic_fetch_add_explicit(&tally[0], n_left, memory_order_relaxed);
  uint right = atomic_fetch_add_explicit(&tally[1], n_rows - n_left, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  if (lane == 0) {
    for (uint side = 0; side < 2; ++side) {
      const uint wanted = atomic_load_explicit(&tally[side], memory_order_relaxed);
      const uint start =
          atomic_fetch_add_explicit(&moved[2 * r + side], wanted, memory_order_relaxed);
      atomic_store_explicit(&tally[side], start, memory_order_relaxed);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  left += atomic_load_explicit(&tally[0], memory_order_relaxed);
  right += atomic_load_explicit(&tally[1], memory_order_relaxed);
  for (uint i = 0; i < n_rows; ++i) {
    const uint to = ((sides >> i) & 1U) != 0 ? left++ : range.size - 1 - right++;
    spare[range.begin + to] = order[range.begin + first + i];
  }
}

// Brings the ranges back to `order`, where the CPU looks for them too. Its grid is the partition's.
kernel void copy_rows(constant PartitionJob& job [[buffer(0)]],
                      device const RowRange* ranges [[buffer(1)]],
                      device const uint* spare [[buffer(2)]],
                      device uint* order [[buffer(3)]],
                      uint group_index [[threadgroup_position_in_grid]],
                      uint lane [[thread_position_in_threadgroup]],
                      uint n_lanes [[threads_per_threadgroup]]) {
  device const RowRange& range = ranges[task_of(ranges, job.n_ranges, group_index)];
  const uint first = (group_index - range.first_group) * n_lanes * kRowsPerThread;
  const uint last = min(first + n_lanes * kRowsPerThread, range.size);
  for (uint i = first + lane; i < last; i += n_lanes) {
    order[range.begin + i] = spare[range.begin + i];
  }
}
