// Stands in for a caller's loss that declares its own shape. The parameters are its outputs'
// curves. Its derivatives and its values all come from the caller.
#include <stdexcept>

#include "numeric/require.hpp"
#include "objective/objective.hpp"

namespace silvic {
namespace {

class Declared final : public Objective {
 public:
  using Objective::Objective;

  Link link() const override {
    Link link;
    for (const double curve : targets().parameters)
      link.curves.push_back(static_cast<Curve>(curve));
    return link;
  }
  Hessian hessian() const override { return Hessian::varying; }
  std::size_t n_outputs() const override { return targets().parameters.size(); }

  std::vector<double> intercept(const Scores& /*offsets*/, const Context& /*context*/) override {
    refuse();
  }
  void derivatives(std::size_t /*output*/, const Scores& /*scores*/, std::size_t /*first*/,
                   std::span<double> /*gradients*/, std::span<double> /*hessians*/) const override {
    refuse();
  }
  double mean_loss(const Scores& /*scores*/, const Context& /*context*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw std::invalid_argument("only the caller knows this loss");
  }
};

}  // namespace

std::unique_ptr<Objective> make_declared(const Targets& targets) {
  require(!targets.parameters.empty(), "a loss needs an output");
  return std::make_unique<Declared>(targets);
}

}  // namespace silvic
