// What the two log losses share: their intercept.
#pragma once

#include "objective/objective.hpp"

namespace silvic {

class Classification : public Objective {
 public:
  using Objective::Objective;

  std::vector<double> intercept(const Scores& offsets, const Context& context) final;

 private:
  // The log of each class's share of the weight. A class without weight gets a share of 1e-15.
  std::vector<double> class_log_shares(const Context& context) const;
};

}  // namespace silvic
