#include "objective/poisson.hpp"

#include "objective/regression.hpp"

namespace silvic {

std::unique_ptr<Objective> make_poisson(const Targets& targets) {
  return std::make_unique<Regression<Poisson>>(targets);
}

}  // namespace silvic
