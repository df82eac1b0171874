// An objective made from a loss on one score and one target.
//
// Each column of y, or each of the loss's parameters, gets an output of its own. A `Loss` is
// built from its parameter. It has `value(score, y)` and `derivatives(score, y)`, and states its
// link as `kCurve` and its kind of Hessian as `kHessian`. With a refitted one it has `location()`.
// A Tweedie deviance may give its `power()`, which saves the search for its best constant.
// One that a GPU can compute is in a header, and names its `kFormula`.
#pragma once

#include <algorithm>
#include <cmath>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"
#include "numeric/require.hpp"
#include "objective/best_constant.hpp"
#include "objective/objective.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

template <class Loss>
class Regression : public Objective {
  static constexpr bool kRefits = Loss::kHessian == Hessian::refitted;
  static constexpr bool kVaries = Loss::kHessian == Hessian::varying;

 public:
  explicit Regression(const Targets& targets) : Objective(targets) {
    require(targets.n_columns == 1 || targets.parameters.size() <= 1,
            "several targets take one parameter");
    for (const double parameter : targets.parameters) losses_.emplace_back(parameter);
    if (losses_.empty()) losses_.emplace_back(0);
    losses_.resize(std::max(losses_.size(), targets.n_columns), Loss(losses_.front()));
  }

  Link link() const override { return {Loss::kCurve}; }
  std::size_t n_outputs() const final { return losses_.size(); }
  Hessian hessian() const final { return Loss::kHessian; }

  std::optional<Location> refit([[maybe_unused]] std::size_t output) const final {
    if constexpr (kRefits) return losses_[output].location();
    return {};
  }

  std::optional<Formula> formula() const final {
    const std::vector<double>& parameters = targets().parameters;
    if constexpr (requires { Loss::kFormula; }) {
      if (parameters.size() <= 1) return {{Loss::kFormula, parameters.empty() ? 0 : parameters[0]}};
    }
    return {};
  }

  std::vector<double> intercept(const Scores& offsets, const Context& context) final {
    std::vector<double> found(n_outputs());
    for (std::size_t k = 0; k < n_outputs(); ++k) {
      found[k] = best_constant(losses_[k], offsets.of(k), targets().y_of(k), context);
    }
    // best_constant is exact for a Tweedie deviance, and for a sigmoid without offsets. For other
    // losses with varying Hessians, it is only the starting point of a search.
    if constexpr (kVaries && !requires(Loss loss) { loss.power(); }) {
      const std::span all(offsets.values, n_outputs() * n_rows());
      const auto n_offsets = std::ssize(all) - std::ranges::count(all, 0.0);
      if (Loss::kCurve != Curve::sigmoid || context.shards.total(n_offsets) > 0)
        return find_best_constants(*this, offsets, found, context);
    }
    return found;
  }

  void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    vectorized<differentiate>(losses_[output], gradients.size(), scores.of(output) + first,
                              targets().y_of(output) + first, gradients.data(), hessians.data());
    if (!kVaries) std::fill(hessians.begin(), hessians.end(), 1.0);
  }

  // The mean over the outputs too.
  double mean_loss(const Scores& scores, const Context& context) const override {
    const double total = mean_of(context, [&](std::size_t first, std::span<double> out) {
      std::ranges::fill(out, 0);
      for (std::size_t k = 0; k < n_outputs(); ++k) {
        vectorized<add_values>(losses_[k], out, scores.of(k) + first, targets().y_of(k) + first);
      }
    });
    return total / static_cast<double>(n_outputs());
  }

 protected:
  Loss& loss_of(std::size_t output) { return losses_[output]; }
  const Loss& loss_of(std::size_t output) const { return losses_[output]; }

 private:
  SILVIC_LOOP static void differentiate(Loss loss, std::size_t n, const double* __restrict score,
                                        const double* __restrict y, double* __restrict gradients,
                                        double* __restrict hessians) {
    for (std::size_t i = 0; i < n; ++i) {
      const Derivatives own = loss.derivatives(score[i], y[i]);
      gradients[i] = own.gradient;
      if (kVaries) hessians[i] = own.hessian;
    }
  }

  SILVIC_LOOP static void add_values(Loss loss, std::span<double> out,
                                     const double* __restrict score, const double* __restrict y) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += loss.value(score[i], y[i]);
  }

  double best_constant([[maybe_unused]] Loss loss, const double* offset, const double* y,
                       const Context& context) const {
    [[maybe_unused]] const auto mean = [&](const auto& of_row) {
      return mean_of_rows(context, of_row);
    };
    if constexpr (kRefits) {
      const FixedPoint grid = refit_grid(context.shards);
      const std::span<const double> weights = refit_weights();
      std::vector<Residual> residuals(n_rows());
      for (std::size_t i = 0; i < n_rows(); ++i) {
        residuals[i] = {y[i] - offset[i], grid.encode(weights.empty() ? 1 : weights[i])};
      }
      const std::span<const Residual> all = residuals;
      return locate({&all, 1}, loss.location(), context).front();
    } else if constexpr (requires { loss.power(); }) {
      const double p = loss.power();
      const double seen = mean([&](auto i) { return y[i] * portable_exp((1 - p) * offset[i]); });
      const double expected = mean([&](auto i) { return portable_exp((2 - p) * offset[i]); });
      require(mean([&](auto i) { return y[i]; }) > 0,
              "this objective needs a positive y in some training row");
      require(std::isnormal(seen / expected),
              "y is far from exp(init_score): this objective's init_score is a logarithm");
      return portable_log(seen / expected);
    } else if constexpr (Loss::kCurve == Curve::sigmoid) {
      const double share = std::clamp(mean([&](auto i) { return y[i]; }), 1e-15, 1 - 1e-15);
      return portable_log(share / (1 - share)) - mean([&](auto i) { return offset[i]; });
    } else {
      return Loss::kCurve == Curve::identity ? mean([&](auto i) { return y[i] - offset[i]; }) : 0;
    }
  }

  std::vector<Loss> losses_;
};

}  // namespace silvic
