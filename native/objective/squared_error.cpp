#include "objective/squared_error.hpp"

#include "objective/regression.hpp"

namespace silvic {

std::unique_ptr<Objective> make_squared_error(const Targets& targets) {
  return std::make_unique<Regression<SquaredError>>(targets);
}

}  // namespace silvic
