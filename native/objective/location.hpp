// The constant that best fits some residuals, for losses whose Newton step is no use.
//
// Quantiles are found by narrowing a range of values with histograms of integer weights. So they
// are exact, the order of the rows doesn't matter, and shards exchange sums only.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "parallel/collective.hpp"

namespace silvic {

struct Residual {
  double value;
  std::int64_t weight;  // on a FixedPoint grid that all shards share
};

struct Location {
  // Where a whole interval has this share of the weight below it, its middle is taken.
  double quantile = 0.5;
  // If positive, the mean distance from the quantile is added, each distance cut to this length
  // (Friedman, "Greedy function approximation", 2001).
  double huber_delta = 0;
  // A location of this sign becomes 0 unless the rows weigh as much as so many of the heaviest.
  int risky_sign = 0;
  double least_support = 0;
};

// One value for each group, over all shards. A group without rows gives 0.
std::vector<double> locate(std::span<const std::span<const Residual>> groups, Location location,
                           const Context& context);

}  // namespace silvic
