// The sparse features' part of a leaf's histogram, which leaves out their bins of zero.
//
// A split on a sparse feature takes few rows, whose values are far fewer than the bins. Such a leaf
// only lists its values, so building it and subtracting it cost in proportion to those.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/sums.hpp"
#include "data/layout.hpp"
#include "numeric/buffer.hpp"

namespace silvic {

struct SparseSums {
  enum class Form : std::uint8_t {
    none,    // the tree uses no sparse feature
    lists,   // a List for each group
    packed,  // a NarrowCells word for each bin; no feature has more values than one can sum
    plain,   // Sums for each bin
  };

  struct Value {
    IntegerGradient row;
    std::uint32_t bin;
  };

  struct List {
    std::vector<std::size_t> starts;  // of each column's values, then their end
    std::vector<Value> values;
  };

  // Room for one feature's cumulative sums.
  using Expansion = std::array<std::int64_t, 3 * kByteBins>;

  // Lists cannot be subtracted from, and are never summed over shards.
  bool is_listed() const { return form == Form::lists; }
  std::span<std::int64_t> flat();

  // `part` has some of this leaf's rows. Leaves `total` as it is.
  void subtract(const SparseSums& part, const Feature& feature);
  // Writes the feature's sums in a leaf whose rows add up to `leaf`. Gives up, and returns false,
  // if fewer than `min_rows` are outside the bin of zero: then no split has that many on each side.
  bool expand(const Feature& feature, Sums leaf, std::int64_t min_rows, BinSums out) const;

  static BinSums view(Expansion& room) {
    return {&room[0], &room[kByteBins], &room[2 * kByteBins]};
  }

  Form form = Form::none;
  Precision precision;
  Sums total;                 // of this shard's rows
  std::size_t first_bin = 0;  // the offset of the first sparse feature
  Buffer<std::uint64_t> packed;
  Buffer<Sums> plain;
  std::vector<List> lists;  // by position in Layout::groups
};

}  // namespace silvic
