// What the searches are told about one feature: plain values, which a GPU can be handed too.
#pragma once

#include <bit>

#include "learner/split_gain.hpp"

namespace silvic {

// How many bits it takes to number a feature's cuts. A categorical feature counts as 2, since
// a set of its levels also needs more evidence the larger it is.
inline int count_cut_bits(const Feature& feature) {
  return feature.mapper.is_categorical() ? 2 : static_cast<int>(std::bit_width(feature.n_bins - 1));
}

struct FeatureRule {
  FeatureRule() = default;
  FeatureRule(const Feature& feature, const TreeParams& params, const Penalties& penalties,
              Scales scales)
      : source(feature.source),
        n_bins(feature.n_bins),
        direction(direction_of(feature, params)),
        is_categorical(feature.mapper.is_categorical()),
        has_nan_bin(feature.mapper.has_nan_bin()),
        is_random(params.extra_trees),
        most_levels(params.max_cat_threshold),
        cut_bits(count_cut_bits(feature)) {
    if (!is_categorical) return;
    if (const auto own = params.level_set_limits.find(source); own != params.level_set_limits.end())
      most_levels = own->second;
    levels = penalties.of_levels(feature.mapper);
    levels.prior = (levels.prior + (is_random ? penalties.reg_lambda() : 0)) * scales.hessian;
    levels.l2 *= scales.hessian;
    levels.l2_of_one *= scales.hessian;
  }

  std::size_t source = 0;
  std::size_t n_bins = 0;
  int direction = 0;
  bool is_categorical = false;
  bool has_nan_bin = false;
  bool is_random = false;  // if so, the search tries one cut
  std::size_t most_levels = 0;
  int cut_bits = 0;
  BinRange thresholds;  // those that are worth a full search
  LevelLimits levels;   // in the units of LeafRule
};

// The searches read a feature's sums from any type whose `through(b)` adds up bins 0 to b.
template <class Bins>
SILVIC_LOOP Sums sums_in(const Bins& bins, std::size_t bin) {
  return bin == 0 ? bins.through(0) : bins.through(bin) - bins.through(bin - 1);
}

}  // namespace silvic
