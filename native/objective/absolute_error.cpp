#include "objective/absolute_error.hpp"

#include "objective/regression.hpp"

namespace silvic {

std::unique_ptr<Objective> make_absolute_error(const Targets& targets) {
  return std::make_unique<Regression<AbsoluteError>>(targets);
}

}  // namespace silvic
