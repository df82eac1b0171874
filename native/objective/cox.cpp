// Cox's negated partial log-likelihood. The score is the logarithm of a row's relative hazard.
//
// Tied events leave the rows at risk a fraction at a time (Efron, 1977). A row's gradient is the
// events that it should have had by its time, less those it had. The first serves as the Hessian,
// which it bounds. One thread adds up the rows in the order of time, so the sums never vary.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "numeric/blocks.hpp"
#include "numeric/isa.hpp"
#include "numeric/require.hpp"
#include "objective/coupled.hpp"
#include "objective/survival.hpp"

namespace silvic {
namespace {

class Cox final : public Coupled {
 public:
  explicit Cox(const Targets& targets) : Coupled(targets, 1), order_(n_rows()) {
    const double* times = targets.y_of(0);
    const auto is_event = [&](Row row) { return targets.y_of(1)[row] < kInfinity; };
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {},
                      [&](Row row) { return std::tuple(times[row], !is_event(row), row); });
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const Row row = order_[i];
      if (!is_event(row)) continue;
      if (ties_.empty() || times[row] != times[order_[i - 1]]) ties_.push_back({i, i, 0});
      ++ties_.back().end;
      ties_.back().weight += targets.weight(row);
    }
  }

  Link link() const override { return {.curves = {Curve::identity}}; }
  // Half of what noise gains, which gave the best held-out loss.
  double noise(std::size_t /*output*/) const override { return dispersion_ / 2; }

  std::vector<double> intercept(const Scores& /*offsets*/, const Context& /*context*/) override {
    return {0};
  }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    require(context.shards.is_alone(), "Cox's loss needs all rows in one process");
    const Hazards hazards = hazards_of(scores);
    std::vector<Rise> rises = rises_of(hazards);
    double before = 0;
    double squares = 0;
    double events_expected = 0;
    std::size_t i = 0;
    const auto write_until = [&](std::size_t end, double cumulative, double events) {
      for (; i < end; ++i) {
        hessians_of(0)[order_[i]] = hazards.values[i] * cumulative;
        gradients_of(0)[order_[i]] = hazards.values[i] * cumulative - events;
        const double gradient = gradients_of(0)[order_[i]];
        squares += targets().weight(order_[i]) * gradient * gradient;
        events_expected += targets().weight(order_[i]) * (gradient + events);
      }
    };
    for (std::size_t k = 0; k < ties_.size(); ++k) {
      write_until(ties_[k].begin, before, 0);
      write_until(ties_[k].end, before + rises[k].of_own, 1);
      before += rises[k].of_others;
    }
    write_until(n_rows(), before, 0);
    dispersion_ = squares < events_expected ? squares / events_expected : 1;
  }

  double mean_loss(const Scores& scores, const Context& context) const override {
    const Hazards hazards = hazards_of(scores);
    double sum = 0;
    for_each_event(hazards, [&](std::size_t, std::size_t i, double weight, double, double at_risk) {
      const Row row = order_[i];
      sum += weight * portable_log(at_risk) -
             targets().weight(row) * (scores.values[row] - hazards.top);
    });
    return sum / total_weight(context);
  }

  std::array<std::vector<double>, 2> baseline(const Scores& scores) const {
    const Hazards hazards = hazards_of(scores);
    std::array<std::vector<double>, 2> curve;
    double cumulative = 0;
    for (const Tie& tie : ties_) curve[0].push_back(targets().y[order_[tie.begin]]);
    for (const Rise& rise : rises_of(hazards))
      curve[1].push_back(portable_log(cumulative += rise.of_others) - hazards.top);
    return curve;
  }

 private:
  // The events at one time, as places in the order.
  struct Tie {
    std::size_t begin;
    std::size_t end;
    double weight;
  };
  // In the order of time, and relative to the top score.
  struct Hazards {
    std::vector<double> values;
    double top;
  };
  // How much the cumulative hazard rises at a tie, for its own rows and for those that go on.
  struct Rise {
    double of_own = 0;
    double of_others = 0;
  };

  Hazards hazards_of(const Scores& scores) const {
    Hazards hazards{std::vector<double>(n_rows()), -kInfinity};
    for (std::size_t i = 0; i < n_rows(); ++i)
      hazards.top = std::max(hazards.top, scores.values[i]);
    for (std::size_t i = 0; i < n_rows(); ++i)
      hazards.values[i] = std::max(scores.values[order_[i]] - hazards.top, -400.0);
    vectorized<exponentiate>(std::span(hazards.values));
    return hazards;
  }

  // From the last event back, calls `use(tie, place, weight, share, at_risk)`. The event has an
  // equal part of its tie's weight, and `share` of the tie is still at risk.
  template <class Use>
  void for_each_event(const Hazards& hazards, const Use& use) const {
    std::size_t end = n_rows();
    const auto sum_back_to = [&](std::size_t begin) {
      double sum = 0;
      for (; end > begin; --end) sum += hazards.values[end - 1] * targets().weight(order_[end - 1]);
      return sum;
    };
    double later = 0;
    for (std::size_t k = ties_.size(); k-- > 0;) {
      const Tie& tie = ties_[k];
      later += sum_back_to(tie.end);
      const double own = sum_back_to(tie.begin);
      const double part = 1 / static_cast<double>(tie.end - tie.begin);
      for (std::size_t i = tie.begin; i < tie.end; ++i) {
        const double share = static_cast<double>(tie.end - i) * part;
        use(k, i, tie.weight * part, share, later + share * own);
      }
      later += own;
    }
  }

  std::vector<Rise> rises_of(const Hazards& hazards) const {
    std::vector<Rise> rises(ties_.size());
    for_each_event(hazards, [&](auto k, auto, double weight, double share, double at_risk) {
      rises[k].of_own += share * (weight / at_risk);
      rises[k].of_others += weight / at_risk;
    });
    return rises;
  }

  std::vector<Row> order_;  // by time, with events before the rows censored then
  std::vector<Tie> ties_;
  double dispersion_ = 1;  // of the gradients, over their Hessians. Many ties lower it.
};

}  // namespace

std::unique_ptr<Objective> make_cox(const Targets& targets) {
  require(targets.n_columns == 2, "Cox's loss takes two bounds on each time");
  return std::make_unique<Cox>(targets);
}

std::array<std::vector<double>, 2> baseline_hazard(const Targets& targets, const Scores& risks) {
  require(targets.n_columns == 2, "Cox's loss takes two bounds on each time");
  const Cox cox(targets);
  cox.check(risks);
  return cox.baseline(risks);
}

}  // namespace silvic
