// Half the squared error: (score - y)^2 / 2.
#include <algorithm>

#include "objective/objective.hpp"

namespace silvic {
namespace {

class SquaredError final : public Objective {
 public:
  using Objective::Objective;

  Link link() const override { return {Curve::identity}; }
  bool has_unit_hessian() const override { return true; }

  std::vector<double> intercept(const Context& context) const override {
    return {weighted_mean({targets().y.begin(), targets().y.end()}, context)};
  }

  void derivatives(std::size_t /*output*/, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const double* score = scores.of(0) + first;
    const double* y = &targets().y[first];
    for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] = score[i] - y[i];
    std::fill(hessians.begin(), hessians.end(), 1.0);
  }

  void losses(const Scores& scores, std::size_t first, std::span<double> out) const override {
    derivatives(0, scores, first, out, {});
    for (double& value : out) value = value * value / 2;
  }
};

}  // namespace

std::unique_ptr<Objective> make_squared_error(const Targets& targets) {
  return std::make_unique<SquaredError>(targets);
}

}  // namespace silvic
