// Puts a categorical feature's levels in order with vector instructions, straight from its cells.
//
// Only the few levels at each end can be in a set. So of thousands, a cheap pair of limits keeps
// about a hundred, and those are ranked by counting, which has no branch to mispredict.
#pragma once

#include <vector>

#include "backend/cells.hpp"
#include "learner/categorical_search.hpp"

namespace silvic {

// One thread's memory.
struct LevelRoom {
  std::vector<Word> words;
  std::vector<double> means;
  std::vector<std::uint8_t> flags;
  std::vector<std::uint32_t> bins;
};

// A dense feature's bins, for the searches of categorical_search.hpp.
struct LevelCells {
  Cells cells;  // from that of its bin 0 on
  std::size_t step = 1;
  LevelRoom* room = nullptr;
};

[[gnu::always_inline]] inline Sums sums_in(const LevelCells& bins, std::size_t bin) {
  const Cells& cells = bins.cells;
  if (cells.format.n_words() == 1) return cells.format.unpack<1>(cells.words + bin * bins.step);
  if (cells.format.n_words() == 2) return cells.format.unpack<2>(cells.words + 2 * bin * bins.step);
  return cells.sums(bin * bins.step);
}

LevelEnds order_levels(const FeatureRule& feature, LevelCells bins, const SplitGain& gain,
                       Level* levels);

}  // namespace silvic
