// The best cut of one node on one feature, of whichever kind.
#pragma once

#include "learner/categorical_search.hpp"
#include "learner/numerical_search.hpp"

namespace silvic {

// These three return the best cut. If none gains more than `needed`, the result has that gain and
// nothing else. `draws` are the node's extra_trees_draws, and `levels` has room for the bins.
template <class Bins>
SILVIC_LOOP Cut search_categorical(const FeatureRule& feature, Bins bins, const SplitGain& of_node,
                                   Draws draws, Level* levels, double needed) {
  const SplitGain gain = of_node.in_direction(feature.direction).for_cuts(feature.cut_bits);
  Cut best;
  best.gain = needed;
  if (feature.is_random) {
    try_random_prefix(feature, bins, gain, draws.of(feature.source), levels, best);
  } else {
    search_levels(feature, bins, gain, levels, best);
  }
  return best;
}

template <class Bins>
SILVIC_LOOP Cut search_numerical(const FeatureRule& feature, Bins bins, const SplitGain& of_node,
                                 Draws draws, double needed) {
  const SplitGain gain = of_node.in_direction(feature.direction).for_cuts(feature.cut_bits);
  Cut best;
  best.gain = needed;
  if (feature.is_random) {
    try_random_threshold(feature, bins, gain, draws.of(feature.source), best);
  } else {
    search_thresholds(feature, bins, gain, best);
  }
  return best;
}

template <class Bins>
SILVIC_LOOP Cut search_feature(const FeatureRule& feature, Bins bins, const SplitGain& of_node,
                               Draws draws, Level* levels, double needed) {
  return feature.is_categorical ? search_categorical(feature, bins, of_node, draws, levels, needed)
                                : search_numerical(feature, bins, of_node, draws, needed);
}

}  // namespace silvic
