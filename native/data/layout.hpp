// Which features are stored together, and where their bins lie in the flat histogram.
//
// The layout follows from the bin mappers alone, so it is the same on every shard and for dense
// and sparse input. It affects speed and memory, never the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/bin_mapper.hpp"

namespace silvic {

inline constexpr std::size_t kByteBins = 256;

enum class Storage : std::uint8_t {
  dense,   // one byte a value
  wide,    // one categorical feature with more levels than a byte holds: two bytes a value
  sparse,  // only the values outside the bin of zero
};

// A column that has more than one bin. The others have no histogram and no storage.
struct Feature {
  BinMapper mapper;
  std::size_t source = 0;  // its column in the caller's table
  std::size_t n_bins = 0;
  Bin zero_bin = 0;
  std::size_t group = 0;
  std::size_t column = 0;  // its place in the group
  std::size_t offset = 0;  // its first bin in the flat histogram
};

// A group's bins are contiguous in the flat histogram.
struct Group {
  // At 4 bytes a bin, a dense group fills the 32 KiB of a GPU threadgroup.
  static constexpr std::size_t kMaxDenseBins = 8192;
  // A dense group's row stays within a cache line.
  static constexpr std::size_t kMaxDenseColumns = 64;

  Storage storage = Storage::dense;
  std::vector<std::size_t> features;
  std::size_t offset = 0;
  std::size_t n_bins = 0;

  // Dense rows are padded with zeros to whole 32-bit words.
  std::size_t row_bytes() const { return (features.size() + 3) / 4 * 4; }
};

struct Layout {
  std::vector<Feature> features;  // in the table's order
  std::vector<Group> groups;      // dense, then wide, then sparse
  std::size_t n_bins = 0;
  std::size_t n_sparse_bins = 0;

  std::size_t first_sparse_bin() const { return n_bins - n_sparse_bins; }
  bool is_sparse(const Feature& feature) const { return feature.offset >= first_sparse_bin(); }
};

// Sparse features are cut into about `n_sparse_groups` groups, for threads to share. That number
// moves no feature's bins.
Layout plan_layout(std::vector<BinMapper> mappers, std::size_t n_sparse_groups);

}  // namespace silvic
