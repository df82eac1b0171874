// The pinball loss, whose best constant is a quantile.
#include "objective/regression.hpp"

namespace silvic {
namespace {

struct Pinball {
  static constexpr Curve kCurve = Curve::identity;
  static constexpr Hessian kHessian = Hessian::refitted;

  explicit Pinball(double parameter) : quantile(parameter) {
    require(quantile > 0 && quantile < 1, "a quantile must be between 0 and 1");
  }

  Location location() const { return {quantile}; }
  double value(double score, double y) const {
    return (score - y) * (score >= y ? 1 - quantile : -quantile);
  }
  // A row that lies on its target has no gradient. Otherwise, where most targets tie at the start,
  // all rows could have the same one, and no split would gain anything.
  Derivatives derivatives(double score, double y) const {
    const double exact = (score > y ? 1 - quantile : 0) - (score < y ? quantile : 0);
    const double ramp = 0.5 + 0.5 * clamp((score - y) / blur, -1, 1) - quantile;
    return {blur > 0 ? ramp : exact};
  }

  double quantile;
  // If positive, the gradient is that of the loss averaged over `blur` to either side.
  double blur = 0;
};

// At a quantile of 0.99 nearly all rows have the same gradient, however far they lie below their
// score, so trees find the few rows above and little else. A blurred gradient tells near rows from
// far ones, but has its zero elsewhere. So it chooses the splits of every third tree, and the
// leaves are exact quantiles in any case.
class Quantiles : public Regression<Pinball> {
 public:
  using Regression::Regression;

  void prepare(const Scores& scores, Iteration iteration, const Context& context) final {
    for (std::size_t k = 0; k < n_outputs(); ++k) {
      const double* y = targets().y_of(k);
      const auto distance = [&](std::size_t row) { return std::abs(scores.of(k)[row] - y[row]); };
      loss_of(k).blur = iteration && *iteration % 3 == 2 ? 2 * mean_of_rows(context, distance) : 0;
    }
  }
};

// Ascending quantiles. Each is fitted alone, and a row's predictions are sorted so that they never
// cross, which can only lower their loss (Chernozhukov, Fernandez-Val and Galichon, "Quantile and
// probability curves without crossing", 2010).
class SortedQuantiles final : public Quantiles {
 public:
  using Quantiles::Quantiles;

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
  return std::make_unique<Quantiles>(targets);
}

std::unique_ptr<Objective> make_sorted_quantiles(const Targets& targets) {
  return std::make_unique<SortedQuantiles>(targets);
}

}  // namespace silvic
