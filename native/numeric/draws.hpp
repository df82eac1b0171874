// Random draws as pure hashes.
//
// A draw is a function of the seed, its purpose and what it is for (an iteration, a node, a row's
// global id). Nothing carries state, so the order of evaluation and the layout of rows over
// threads or shards cannot change it. Changing any constant here changes every fitted model.
#pragma once

#include <cstdint>

#include "numeric/anywhere.hpp"

namespace silvic {

enum class Purpose : std::uint8_t {
  bin_sample,
  holdout,
  bag,
  rounding,
  tree_features,
  node,
  pilot,
  split_sample,
  dropout,
  mixture
};

class Draws {
 public:
  Draws() = default;
  Draws(std::uint64_t seed, Purpose purpose)
      : key_(combine(combine(0, seed), static_cast<std::uint64_t>(purpose))) {}

  // An independent family of draws for each `label`.
  SILVIC_ANYWHERE Draws of(std::uint64_t label) const {
    Draws derived;
    derived.key_ = combine(key_, label);
    return derived;
  }

  std::uint64_t bits() const { return key_; }

  // Uniform in [0, n).
  SILVIC_ANYWHERE std::uint32_t below(std::uint32_t n) const {
    return static_cast<std::uint32_t>(((key_ >> 32) * n) >> 32);
  }

  // One-to-one in `id`, so rows never tie, and 32 bits wide, so loops over rows vectorize.
  SILVIC_ANYWHERE std::uint32_t of_row(std::uint32_t id) const {
    std::uint32_t x = (id + static_cast<std::uint32_t>(key_)) * 0x9E3779B1U;
    x = (x ^ (x >> 16) ^ static_cast<std::uint32_t>(key_ >> 32)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;
    return x ^ (x >> 16);
  }

 private:
  // The multipliers are those of Steele, Lea and Flood's SplitMix generator.
  SILVIC_ANYWHERE static std::uint64_t combine(std::uint64_t key, std::uint64_t label) {
    std::uint64_t x = key + (label + 1) * 0x9E3779B97F4A7C15ULL;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31);
  }

  std::uint64_t key_ = 0;
};

}  // namespace silvic
