// Some rows' values of the features that a model uses, as a small column-major table.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "data/table.hpp"

namespace silvic {

// A feature's place among those used, which ascend.
inline std::uint32_t slot_of(std::span<const std::uint32_t> used, std::uint32_t feature) {
  return static_cast<std::uint32_t>(std::lower_bound(used.begin(), used.end(), feature) -
                                    used.begin());
}

class RowBlock {
 public:
  RowBlock(std::span<const std::uint32_t> used, std::size_t stride)
      : used_(used), stride_(stride) {}

  // Takes at most `stride` rows. Row i of a slot is at [slot * stride + i] until the next call.
  const double* load(const Table& table, std::span<const Row> rows);

 private:
  std::span<const std::uint32_t> used_;
  std::size_t stride_;
  std::vector<double> values_;
  std::vector<std::size_t> written_;  // what the last sparse rows stored
};

}  // namespace silvic
