// The absolute error as a share of the target. As in LightGBM, it never divides by less than 1.
#include "objective/absolute_error.hpp"
#include "objective/regression.hpp"

namespace silvic {
namespace {

double size_of(double y) { return std::max(std::abs(y), 1.0); }

// The absolute error, with each weight divided by the size of its target.
class Mape final : public Regression<AbsoluteError> {
 public:
  // `targets` refers to the memory of `weights`, which a move leaves in place.
  Mape(const Targets& targets, std::vector<double> weights)
      : Regression(targets), weights_(std::move(weights)) {}

  // The mean size under these weights is the total of the given ones over the total of these.
  double mean_loss(const Scores& scores, const Context& context) const override {
    const auto size = [&](std::size_t row) { return size_of(targets().y[row]); };
    return Regression::mean_loss(scores, context) / mean_of_rows(context, size);
  }

 private:
  std::vector<double> weights_;
};

}  // namespace

std::unique_ptr<Objective> make_mape(const Targets& targets) {
  require(targets.n_columns == 1, "objective=\"mape\" takes one target");
  std::vector<double> weights(targets.n_rows());
  for (std::size_t row = 0; row < weights.size(); ++row)
    weights[row] = targets.weight(row) / size_of(targets.y[row]);
  Targets divided = targets;
  divided.weights = weights;
  return std::make_unique<Mape>(divided, std::move(weights));
}

}  // namespace silvic
