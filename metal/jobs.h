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
  // A threadgroup adds up at most kBlockRows rows, so each field of a cell needs kCountBits more
  // bits than one row's value.
  kCountBits = 13,
  kBlockRows = (1U << kCountBits) - 1,
  kMaxPlanes = 4,
  kMaxRowWords = 16,
  kNoCell = 0xFFFF,
  // In a partition.
  kRowsPerThread = 16,
};

// Which part of a range a histogram covers, after the range has been partitioned.
enum : uint32_t { kWholeRange = 0, kLeftRows = 1, kRightRows = 2 };
// NOLINTEND(performance-enum-size)

// Positions in one slice's row order.
struct RowRange {
  uint32_t begin;
  uint32_t size;
};

// Cells are 32 bits wide, so a row's values are cut into limbs, and each limb is added up in a
// plane of cells of its own. Plane 0 also counts the rows, in its low kCountBits bits.
struct Limb {
  uint32_t of_hessian;  // 0 for the gradient plus its bias, 1 for the Hessian
  uint32_t shift;
  uint32_t mask;
};

struct HistogramJob {
  RowRange range;
  uint32_t part;
  uint32_t first_row;  // the slice's
  uint32_t row_words;
  uint32_t n_cells;
  uint32_t first_sum;
  uint32_t gradient_bias;  // makes gradients positive
  uint32_t n_planes;
  Limb limbs[kMaxPlanes];
  uint16_t first_cell[4 * kMaxRowWords];  // for each column, or kNoCell to leave it out
};

struct PartitionJob {
  RowRange range;
  uint32_t first_row;
  uint32_t row_bytes;
  uint32_t column;
  uint32_t left_bins[8];  // one bit a bin
};
