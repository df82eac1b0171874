// Times to an event. The targets have two columns: the time lies between the first and the second.
// They are equal if it is known, and the second is infinite if the row was censored.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "objective/objective.hpp"

namespace silvic {

// Harrell's index: of the pairs whose order in time is known, the share in which the sooner row has
// the higher risk. Equal risks count half, and a pair weighs the product of its rows' weights. NaN
// if there is no such pair.
double concordance(const Targets& targets, std::span<const double> risks);

// For Cox's loss: the distinct times of events, and the cumulative hazard at each for a risk of 0,
// as its logarithm.
std::array<std::vector<double>, 2> baseline_hazard(const Targets& targets, const Scores& risks);

}  // namespace silvic
