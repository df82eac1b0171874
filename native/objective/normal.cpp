// The negated log-likelihood of a normal distribution. The scores are its mean, and the logarithm
// of its standard deviation. Hessians are the expected ones, which are never negative.
#include <cmath>

#include "numeric/require.hpp"
#include "objective/coupled.hpp"
#include "objective/errors.hpp"

namespace silvic {
namespace {

class Normal final : public Coupled {
 public:
  explicit Normal(const Targets& targets) : Coupled(targets, 2) {}

  Link link() const override { return {.curves = {Curve::identity, Curve::exp}}; }

  std::vector<double> intercept(const Scores& offsets, const Context& context) override {
    const auto rest = [&](auto i) { return targets().y[i] - offsets.of(0)[i]; };
    const double mean = mean_of_rows(context, rest);
    const double variance =
        mean_of_rows(context, [&](auto i) { return (rest(i) - mean) * (rest(i) - mean); });
    return {mean, portable_log(std::max({variance, 1e-24 * mean * mean, 1e-200})) / 2};
  }

  std::vector<double> reach(const Scores& /*start*/, const Context& /*context*/) override {
    return {kInfinity, 1};
  }

  // Gains are in units of the noise. A part of the usual limit gave the best held-out loss.
  double noise(std::size_t output) const override { return output == 0 ? 0.25 : 0.5; }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    context.threads.for_work(4 * n_rows())
        .run_blocks(n_rows(), 1024, [&](auto begin, auto end, auto) {
          for (std::size_t i = begin; i < end; ++i) {
            const double inverse = inverse_scale(scores.of(1)[i]);
            const double z = (scores.of(0)[i] - targets().y[i]) * inverse;
            gradients_of(0)[i] = z * inverse;
            hessians_of(0)[i] = inverse * inverse;
            gradients_of(1)[i] = 1 - z * z;
            hessians_of(1)[i] = 2;
          }
        });
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    return mean_of_rows(context, [&](auto i) {
      const double z = (scores.of(0)[i] - targets().y[i]) * inverse_scale(scores.of(1)[i]);
      return z * z / 2 + scores.of(1)[i] + kLogRootTwoPi;
    });
  }
};

}  // namespace

std::unique_ptr<Objective> make_normal(const Targets& targets) {
  require(targets.n_columns == 1, "the normal loss takes one target");
  return std::make_unique<Normal>(targets);
}

}  // namespace silvic
