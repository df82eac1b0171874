// A loss that the caller differentiates.
#include <algorithm>
#include <utility>

#include "numeric/require.hpp"
#include "objective/objective.hpp"

namespace silvic {
namespace {

class GivenDerivatives final : public Objective {
 public:
  GivenDerivatives(std::unique_ptr<Objective> base, std::span<const double> derivatives)
      : Objective(base->targets()), base_(std::move(base)), derivatives_(derivatives) {}

  Link link() const override { return base_->link(); }
  std::size_t n_outputs() const override { return base_->n_outputs(); }

  std::vector<double> intercept(const Scores& /*offsets*/, const Context& /*context*/) override {
    return std::vector<double>(n_outputs());
  }

  void derivatives(std::size_t output, const Scores& /*scores*/, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    const double* given = derivatives_.data() + output * n_rows() + first;
    std::copy_n(given, gradients.size(), gradients.data());
    std::copy_n(given + n_outputs() * n_rows(), hessians.size(), hessians.data());
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return base_->mean_loss(scores, context);
  }

 private:
  std::unique_ptr<Objective> base_;
  std::span<const double> derivatives_;
};

}  // namespace

std::unique_ptr<Objective> with_given_derivatives(std::unique_ptr<Objective> base,
                                                  std::span<const double> derivatives) {
  require(derivatives.size() == 2 * base->n_outputs() * base->n_rows(),
          "the derivatives have the wrong shape");
  return std::make_unique<GivenDerivatives>(std::move(base), derivatives);
}

}  // namespace silvic
