// Where a numerical feature's bins end.
//
// Zero has a bin of its own, and a bound lies midway between two neighbouring values. The bounds of
// even bins are LightGBM's for the same sample, whose zero bin spans kNearZero either way. Only
// where sampled values lie within that span does the bin end at zero itself, so that a feature's
// units never matter.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace silvic {

// Even bins have about equal counts. With dense tails, bins get narrower
// towards both ends, and rounding a value to float32 never takes it across a bound.
enum class Spacing : std::uint8_t { even, dense_tails };

// `sorted` holds the sample's values other than zero and NaN. The result ascends strictly, ends
// with infinity and has at most `max_bins` entries.
std::vector<double> find_upper_bounds(std::span<const double> sorted, Spacing spacing, int max_bins,
                                      std::int64_t min_rows);

}  // namespace silvic
