#include "objective/tweedie.hpp"

#include "objective/regression.hpp"

namespace silvic {

std::unique_ptr<Objective> make_tweedie(const Targets& targets) {
  require(!targets.parameters.empty() &&
              std::ranges::all_of(targets.parameters, [](double p) { return p >= 1 && p < 2; }),
          "the power must be at least 1 and below 2");
  return std::make_unique<Regression<Tweedie>>(targets);
}

}  // namespace silvic
