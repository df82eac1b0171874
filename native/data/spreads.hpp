// How widely each column's values lie, in sums that don't depend on the order of the rows.
#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "numeric/math.hpp"

namespace silvic {

// The least and the largest of some finite values. It starts empty, with low > high.
struct Range {
  double low = kInfinity;
  double high = -kInfinity;

  void merge(Range other) {
    low = std::min(low, other.low + 0.0);  // which turns -0 into 0
    high = std::max(high, other.high + 0.0);
  }
  double middle() const { return low / 2 + high / 2; }
  double radius() const { return high / 2 - low / 2; }
  // Whether the values differ by more than rounding does.
  bool is_wide() const { return radius() > 1e-10 * std::abs(middle()) && radius() > 1e-300; }
};

// Widens each range to cover the same one on all shards.
void merge_over_shards(std::vector<Range>& ranges, Collective& shards);

// The standard deviation of each column's finite values on all shards, or 0 if they are all equal.
// Stray values can inflate that without limit, so it is at most the range of the middle half of the
// column's bins.
std::vector<double> measure_spreads(const Dataset& data, Collective& shards);

}  // namespace silvic
