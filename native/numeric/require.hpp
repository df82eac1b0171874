// Argument checks. The bindings turn std::invalid_argument into ValueError.
#pragma once

#include <stdexcept>

namespace silvic {

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace silvic
