// The pinball loss, whose best constant is a quantile.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Pinball {
  explicit Pinball(double parameter) : quantile(parameter) {
    require(quantile > 0 && quantile < 1, "a quantile must be between 0 and 1");
  }

  Location location() const { return {quantile}; }
  double value(double score, double y) const {
    return (score - y) * derivatives(score, y).gradient;
  }
  Derivatives derivatives(double score, double y) const {
    return {score >= y ? 1 - quantile : -quantile};
  }

  double quantile;
};

// Ascending quantiles. Each is fitted alone, and a row's predictions are sorted so that they never
// cross, which can only lower their loss (Chernozhukov, Fernandez-Val and Galichon, "Quantile and
// probability curves without crossing", 2010).
class SortedQuantiles final : public Regression<Pinball> {
 public:
  using Regression::Regression;

  Link link() const override { return {Curve::sorted}; }

  double mean_loss(const Scores& scores, const Context& context) const override {
    std::vector<double> values(scores.values, scores.of(scores.n_outputs));
    const Scores sorted{values.data(), scores.n_outputs, scores.n_rows};
    apply_link(link(), 1, sorted, context.threads);
    return Regression::mean_loss(sorted, context);
  }
};

}  // namespace

std::unique_ptr<Objective> make_quantile(const Targets& targets) {
  return std::make_unique<Regression<Pinball>>(targets);
}

std::unique_ptr<Objective> make_sorted_quantiles(const Targets& targets) {
  return std::make_unique<SortedQuantiles>(targets);
}

}  // namespace silvic
