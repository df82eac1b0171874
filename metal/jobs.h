// What the host tells each kernel. This file is both C++ and Metal Shading Language: the build
// puts it ahead of the .metal files in the one source that is compiled at run time.
#ifdef __METAL_VERSION__
#include <metal_stdlib>
using namespace metal;
#else
#pragma once
#include <stdint.h>
#endif

// NOLINTBEGIN(performance-enum-size): the kernels' arithmetic is 32 bits wide
enum : uint32_t {
  kMaxShelves = 8,
  kMaxRowWords = 16,
  kNoCell = 0xFFFF,
  // In a partition.
  kRowsPerThread = 16,
};
// NOLINTEND(performance-enum-size)

// The bins lie in a few buffers, the shelves, each with `shelf_rows` rows or the rest. A shelf has
// all its rows of the first feature group, then those of the second, and so on.
struct Shelving {
  uint32_t shelf_rows;
  uint32_t n_rows;
};

// One feature group's part of a row, in 32-bit words.
struct GroupWords {
  uint32_t n_before;  // in the earlier groups
  uint32_t n_own;
};

// One leaf's positions in one slice of the row order.
struct RowRange {
  uint32_t begin;
  uint32_t size;
  uint32_t first_group;  // of the partition's threadgroups; it may have none
  uint32_t rule;
};

struct SplitRule {
  GroupWords words;
  uint32_t column;
  uint32_t left_bins[8];  // one bit a bin
};

struct PartitionJob {
  Shelving shelving;
  uint32_t n_ranges;
};

// The rows on one side of a leaf's ranges.
struct Child {
  uint32_t first_range;
  uint32_t is_right;
  uint32_t first_group;  // of the histograms' threadgroups
  uint32_t first_sum;
};

// Features of one group whose cells fit one threadgroup's memory.
struct Pass {
  GroupWords words;
  uint32_t first_word;  // the group's words from here up to `end_word` hold those features
  uint32_t end_word;
  uint32_t n_cells;
  uint32_t first_sum;
  uint16_t first_cell[4 * kMaxRowWords];  // for each column, or kNoCell to leave it out
};

// How a 64-bit cell holds a bin's sums, or at high precision some of them. The gradient comes
// first, where its sign needs no care, and the count last.
struct Packing {
  uint32_t has_gradient;
  uint32_t gradient_shift;
  uint32_t has_hessian;  // 0 also if the count stands for it
  uint32_t hessian_shift;
  uint32_t hessian_bits;
  uint32_t count_bits;
};

struct HistogramJob {
  Shelving shelving;
  uint32_t first_group;  // a long job takes several dispatches
  uint32_t n_children;
  uint32_t n_slices;
  uint32_t n_passes;
  uint32_t block_rows;
  uint32_t n_packings;
  Packing packings[2];
};
