// A model as bytes, for pickles. The format is described in docs/persistence.md.
#pragma once

#include <string>
#include <string_view>

#include "model/ensemble.hpp"

namespace silvic {

std::string write_state(const Ensemble& model);

// Takes time and memory in proportion to the input, and throws std::invalid_argument unless the
// result is a model that is safe to use.
Ensemble read_state(std::string_view state);

}  // namespace silvic
