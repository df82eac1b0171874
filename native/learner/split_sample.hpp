// The sample of rows from which a tree's splits are chosen: its size, and each row's chance.
//
// A row's chance grows with its gradient and its Hessian, much as in Ibragimov and Gusev, "Minimal
// variance sampling in stochastic gradient boosting", 2019. So a row whose gradient is far above
// the mean is always drawn. docs/algorithm.md states the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "data/dataset.hpp"
#include "learner/quantization.hpp"

namespace silvic {

class SampleSize {
 public:
  SampleSize(const TreeParams& params, const Dataset& data);

  // The share of the bag's rows for a tree. `advice` is what `advise` said after the output's last
  // tree, or 0 if there is none.
  double share(double advice) const;
  // The share for the next tree, after one whose gain on all rows was `held` times that in its
  // sample.
  double advise(double share, double held) const;

 private:
  std::optional<double> fixed_;
  double least_;
  double first_;
};

// Chances that draw about this share of rows like the pilot's. If there are none, all are searched.
Chances find_chances(std::span<const Derivatives> pilot, double share);

// The limits that count rows, for a search on this share of them.
TreeParams limits_for_sample(TreeParams params, double share);

}  // namespace silvic
