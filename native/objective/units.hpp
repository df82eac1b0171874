// The sizes that a loss and its data give to scores and Hessians. "auto" penalties are multiples of
// them, so a default fit doesn't depend on the units of the weights or of the target.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "numeric/math.hpp"
#include "objective/objective.hpp"

namespace silvic {

// Of one output, at the constant model.
struct Units {
  double reach = kInfinity;  // see Objective::reach
  // What one typical row counts for, as an amount of Hessian. It is 1 for unweighted squared error,
  // and for unweighted log loss however rare a class is.
  double row = 1;
  double weight = 1;                   // of a typical row
  std::optional<Location> refit = {};  // see Objective::refit

  // The rest is measured only if Hessians can vanish.
  // The rows' Hessians in units of `row`. For a rare class they are its count and its share.
  double total_hessian = 0;
  double mean_hessian = 0;
  std::size_t n_classes = 0;

  // Of a loss that declares one. Its Objective::noise gives way to a min_split_gain, and that of
  // other losses to a min_child_samples.
  bool has_shape = false;

  // Only for vector leaves: the size of a gradient over the root of its Hessian, or 1 for classes.
  // Dividing the gradients by it makes targets of any units count alike. It is infinite for a
  // constant target.
  double typical_spread = 1;
  double spread = 1;  // the root mean square, which a heavy tail raises

  bool hessians_can_vanish() const { return reach < kInfinity; }
};

// For each output. `start` holds the constant model's scores.
std::vector<Units> measure_units(Objective& objective, const Scores& start, const Context& context);
void measure_gradient_spreads(Objective& objective, const Scores& start, const Context& context,
                              std::span<Units> units);

}  // namespace silvic
