// The residuals of a grown tree's rows in the bag, ordered so that each node's lie together.
#pragma once

#include <span>
#include <vector>

#include "engine/gradients.hpp"
#include "numeric/buffer.hpp"
#include "objective/objective.hpp"

namespace silvic {

class NodeResiduals {
 public:
  // For an objective that refits its nodes.
  NodeResiduals(const Objective& objective, const Context& context);

  void collect(const GrownTree& grown, RowPlaces places, std::size_t output, const Scores& scores);

  std::vector<double> locate(std::span<const std::size_t> nodes) const;

 private:
  const Objective& objective_;
  Context context_;
  FixedPoint grid_;
  Location location_;
  Buffer<Residual> residuals_;
  std::vector<std::span<const Residual>> of_node_;
};

}  // namespace silvic
