// The trees of LightGBM's model.txt. The lines before and after them are handled in Python.
//
// LightGBM reads feature values within kNearZero as zero, and we don't. So reading moves a
// threshold in that range to its edge, and writing refuses one that lies inside.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/tree.hpp"

namespace silvic {

// From the line `Tree=` to the two blank lines that close the block.
std::string write_lightgbm_tree(const Tree& tree, std::size_t index);

// `text` holds whole blocks, and starts at line `first_line` of its file. Takes time and memory in
// proportion to it, and throws std::invalid_argument with the line and the cause.
std::vector<std::shared_ptr<const Tree>> read_lightgbm_trees(std::string_view text,
                                                             std::size_t first_line,
                                                             std::size_t n_features);

// The bits of `decision_type`.
inline constexpr unsigned kCategoricalBit = 1;
inline constexpr unsigned kMissingLeftBit = 2;
inline constexpr unsigned kMissingTypeShift = 2;

}  // namespace silvic
