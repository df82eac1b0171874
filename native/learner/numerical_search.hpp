// Thresholds on a numerical feature. Both searches replace `best` only with a larger gain.
#pragma once

#include "data/layout.hpp"
#include "learner/split_gain.hpp"

namespace silvic {

// Tries every boundary. Equal gains go to missing left before missing right, then to the highest
// bin for missing left and the lowest for missing right, as in LightGBM.
void search_thresholds(const Feature& feature, BinSums bins, const SplitGain& gain, Split& best);

// Tries one boundary, drawn uniformly between the node's lowest and highest occupied bins.
void try_random_threshold(const Feature& feature, BinSums bins, const SplitGain& gain, Draws draws,
                          Split& best);

}  // namespace silvic
