#include "objective/gamma.hpp"

#include "objective/regression.hpp"

namespace silvic {

std::unique_ptr<Objective> make_gamma(const Targets& targets) {
  return std::make_unique<Regression<Gamma>>(targets);
}

}  // namespace silvic
