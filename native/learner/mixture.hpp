// How a tree with vector leaves gets its splits: they are searched for one mixture of the outputs,
// as if for a single output. Each tree has another mixture, so over many trees all outputs count.
// The idea is that of Iosipoi and Vakhrushev, "SketchBoost", 2022.
#pragma once

#include <span>
#include <vector>

#include "learner/params.hpp"
#include "numeric/draws.hpp"
#include "objective/units.hpp"

namespace silvic {

// Returns a share for each output. The mixture's gradient is the sum of share * gradient, and its
// Hessian that of share^2 * Hessian. If all Hessians are 1, so is the mixture's.
//
// Trees take turns in how much a rare class counts: far more than a common one, by its rows, or
// about as much. Without the first kind, a plain rule for a rare class would lose to the others'
// splits. With only that kind, single rows of a rare class would draw all splits to them. So it is
// with a heavy-tailed target, whose bulk counts fully in one turn of three.
std::vector<double> draw_mixture(Draws draws, std::span<const Units> units, std::int64_t iteration);

// The limits on gradients and gains, in the mixture's units. They hold no output back more than
// they would in a tree of its own.
TreeParams mixed_limits(std::span<const double> shares, TreeParams params);
Units mixed_units(std::span<const double> shares, std::span<const Units> units);

}  // namespace silvic
