// Which features are stored together, and where their bins lie in a histogram.
//
// The cells' places follow from the bin mappers alone, so they are the same on every shard and for
// dense and sparse input. The layout affects speed and memory, never the model.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/bin_mapper.hpp"
#include "numeric/math.hpp"

namespace silvic {

inline constexpr std::size_t kByteBins = 256;
inline constexpr std::size_t kLanes = 8;

enum class Storage : std::uint8_t {
  dense,   // one byte a value
  wide,    // one feature with more bins than a byte holds: two bytes a value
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
  std::size_t offset = 0;  // the number of bins before its own, group by group
  std::size_t panel = 0;

  std::size_t lane() const { return column % kLanes; }
};

// Neighbouring features of one group, whose cells in a histogram are interleaved: first each one's
// bin 0, then each one's bin 1, and so on. So one vector instruction works on a bin of all of them.
struct Panel {
  std::size_t group = 0;
  std::size_t first_column = 0;
  std::size_t first_cell = 0;
  // The features that it has room for: kLanes, or half that at the end of a dense group if that is
  // enough, or 1 for a wide feature. The last lanes may be unused.
  std::size_t n_lanes = kLanes;
  std::size_t n_bins = 0;  // the most that a feature has

  std::size_t n_cells() const { return n_lanes * n_bins; }
};

// A panel, and those of its lanes that a tree uses.
struct PanelUse {
  const Panel* panel = nullptr;
  std::size_t n_used = 0;
  std::array<std::uint8_t, kLanes> lanes{};  // ascending

  std::span<const std::uint8_t> used() const { return {lanes.data(), n_used}; }
};

struct Group {
  // The most bins in one dense group. Metal cuts a group into passes that fit a threadgroup.
  static constexpr std::size_t kMaxDenseBins = 8192;
  // A dense group's row stays within a cache line.
  static constexpr std::size_t kMaxDenseColumns = 64;

  Storage storage = Storage::dense;
  std::vector<std::size_t> features;
  std::size_t n_bins = 0;

  // Dense rows are padded with zeros to whole 32-bit words.
  std::size_t row_bytes() const { return (features.size() + 3) / 4 * 4; }
};

struct Layout {
  std::vector<Feature> features;  // in the table's order
  std::vector<Group> groups;      // dense, then wide, then sparse
  std::vector<Panel> panels;      // in the groups' order
  std::size_t n_bins = 0;
  std::size_t n_cells = 0;
  std::size_t first_sparse_cell = 0;
  double rarest_rows = kInfinity;  // the least of the features'

  std::size_t n_sparse_cells() const { return n_cells - first_sparse_cell; }
  bool is_sparse(const Panel& panel) const { return panel.first_cell >= first_sparse_cell; }
  bool is_sparse(const Feature& feature) const { return is_sparse(panels[feature.panel]); }
  // A position in `features`.
  std::size_t feature_in(const Panel& panel, std::size_t lane) const {
    return groups[panel.group].features[panel.first_column + lane];
  }
  // The panels that hold these features, in order.
  std::vector<PanelUse> panels_of(std::span<const std::size_t> used) const;
};

// Sparse features are cut into about `n_sparse_groups` groups, for threads to share. That number
// moves no feature's bins.
Layout plan_layout(std::vector<BinMapper> mappers, std::size_t n_sparse_groups);

}  // namespace silvic
