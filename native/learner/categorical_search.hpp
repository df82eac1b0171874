// Sets of levels on a categorical feature. Bin 0, with missing and rare levels, always goes right.
//
// For a quadratic loss the best set is a prefix of the levels ordered by mean gradient (Fisher,
// "On grouping for maximum homogeneity", 1958). The limits and penalties keep that order from
// fitting noise. Both searches replace `best` only with a larger gain.
#pragma once

#include <vector>

#include "data/layout.hpp"
#include "learner/split_gain.hpp"

namespace silvic {

// Holds working memory, so each thread needs its own.
class CategoricalSearch {
 public:
  CategoricalSearch(const TreeParams& params, const Penalties& penalties, Scales scales)
      : params_(params), penalties_(penalties), scales_(scales) {}

  void search(const Feature& feature, BinSums bins, const SplitGain& gain, Split& best);
  // Tries one prefix, of random length, of the ordered levels.
  void try_random_prefix(const Feature& feature, BinSums bins, const SplitGain& gain, Draws draws,
                         Split& best);

 private:
  struct Level {
    double mean;
    Bin bin;

    friend bool operator<(Level a, Level b) {
      return a.mean < b.mean || (a.mean == b.mean && a.bin < b.bin);
    }
  };

  void collect_levels(const Feature& feature, BinSums bins, double min_rows, double prior);
  void scan_prefixes(std::span<const Level> ordered, BinSums bins, const SplitGain& gain,
                     const LevelLimits& limits, Split& best) const;
  static Split level_split(double gain, Sums left, std::span<const Level> levels, double extra_l2);

  const TreeParams& params_;
  Penalties penalties_;
  Scales scales_;
  std::vector<Level> levels_;
};

}  // namespace silvic
