// The best constant scores of a loss that has no formula for them, found from its gradients.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "objective/objective.hpp"

namespace silvic {

// One output's weighted means over the rows of all shards.
struct MeanDerivatives {
  double gradient = 0;
  double magnitude = 0;  // of the gradient
  double hessian = 0;
};

// For each output, at `offsets` plus that output's constant. Not finite if the loss is undefined
// there.
std::vector<MeanDerivatives> probe_constants(Objective& objective, const Scores& offsets,
                                             std::span<const double> constants,
                                             const Context& context);

// The constants at which the mean gradients are zero. It returns `guess` if it finds none, as for
// a loss that falls for ever.
std::vector<double> find_best_constants(Objective& objective, const Scores& offsets,
                                        const std::vector<double>& guess, const Context& context);

}  // namespace silvic
