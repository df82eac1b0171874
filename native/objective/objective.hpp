// A loss on fixed targets. To add one, write a file here and a row in the table below.
//
// Rows' values come unweighted; callers apply the weights. Only the functions of
// numeric/math.hpp may be used, so that results are the same on every machine.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "data/table.hpp"
#include "model/scores.hpp"
#include "objective/formula.hpp"
#include "objective/location.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

// The arrays outlive the objective.
struct Targets {
  std::span<const double> y;        // n_columns x rows; class numbers, for classification
  std::span<const double> weights;  // empty if all are 1
  std::size_t n_classes = 0;
  std::size_t n_columns = 1;
  std::vector<double> parameters;   // of the loss: such as its quantiles or its power
  std::span<const Row> query_ends;  // for ranking; each query is a run of rows

  std::size_t n_rows() const { return y.size() / n_columns; }
  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const double* y_of(std::size_t output) const { return y.data() + output % n_columns * n_rows(); }
};

enum class Hessian : std::uint8_t {
  unit,      // 1 for every row
  refitted,  // taken as 1 to choose splits, after which `refit` gives the outputs
  varying,   // it may come close to zero, so "auto" bounds the steps
};

// The boosting iteration that derivatives are wanted for. A probe has none: it only looks at the
// loss, perhaps at scores where that is undefined.
using Iteration = std::optional<std::int64_t>;
inline constexpr Iteration kProbe;

// Relative errors are "wide" if their logarithms have more than this variance, ln 2. Their tail is
// then heavier than an exponential one, and a few rows have most of the gradient.
inline constexpr double kWideLogVariance = 0.6931;

class Objective {
 public:
  explicit Objective(Targets targets) : targets_(std::move(targets)) {}
  virtual ~Objective() = default;

  virtual Link link() const = 0;
  virtual Hessian hessian() const = 0;
  virtual std::size_t n_outputs() const { return 1; }
  // If set, a node outputs this location of y - score instead of a Newton step.
  virtual std::optional<Location> refit(std::size_t /*output*/) const { return {}; }
  // What stands for y in those residuals.
  virtual const double* refit_targets(std::size_t output) const { return targets_.y_of(output); }
  // The residuals' weights in that location. Empty if all are 1.
  virtual std::span<const double> refit_weights() const { return targets_.weights; }
  // If set, `derivatives` and `mean_loss` are this formula's.
  virtual std::optional<Formula> formula() const { return {}; }

  // The constants that, added to `offsets`, give the least loss.
  virtual std::vector<double> intercept(const Scores& offsets, const Context& context) = 0;
  // For each output, the change in a score over which its Hessian can grow or shrink e-fold. A
  // Newton step is sound only up to about that length. Infinite if Hessians are constant.
  virtual std::vector<double> reach(const Scores& start, const Context& context);
  // Called before `derivatives`. Trees then change the scores, one output after another.
  virtual void prepare(const Scores& /*scores*/, Iteration /*iteration*/,
                       const Context& /*context*/) {}
  // For a caller that asks for all derivatives more than once. While it holds the result,
  // `prepare` may keep 4 bytes for each row and output, from which they then come.
  virtual std::shared_ptr<void> keep_derivatives() { return {}; }
  // For the rows from `first` on. `hessians` may be empty if has_unit_hessian().
  virtual void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                           std::span<double> gradients, std::span<double> hessians) const = 0;
  // The same, times the rows' weights.
  void weighted_derivatives(std::size_t output, const Scores& scores, std::size_t first,
                            std::span<double> gradients, std::span<double> hessians) const;
  // If splits must stand out from noise: what one gains on average from noise alone, for rows of
  // weight 1. Otherwise it is 0. It is infinite for an output that all rows share.
  virtual double noise(std::size_t /*output*/) const { return 0; }
  // Over all shards.
  virtual double mean_loss(const Scores& scores, const Context& context) const = 0;
  // The same, if the next call of `prepare` has these very scores. Some of its work is done now.
  virtual double mean_loss_ahead(const Scores& scores, const Context& context) {
    return mean_loss(scores, context);
  }
  // Whether the loss at `to` is higher than at `from`, by more than the share `margin`.
  bool has_risen(const Scores& from, const Scores& to, double margin, const Context& context);

  bool has_unit_hessian() const { return hessian() != Hessian::varying; }
  std::size_t n_rows() const { return targets_.n_rows(); }
  const Targets& targets() const { return targets_; }
  // Throws unless the scores have this objective's shape.
  void check(const Scores& scores) const;
  // Over all shards.
  double total_weight(const Context& context) const;
  // The grid on which all shards' `refit_weights` add up exactly.
  FixedPoint refit_grid(Collective& shards) const;

  // The weighted mean, over all shards, of what `fill(first, values)` writes for blocks of rows.
  using Fill = TaskRef<std::size_t, std::span<double>>;
  double mean_of(const Context& context, Fill fill) const;
  // The same for `of_row(row)`.
  template <class OfRow>
  double mean_of_rows(const Context& context, const OfRow& of_row) const {
    return mean_of(context, [&](std::size_t first, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = of_row(first + i);
    });
  }

  // The weighted variance, likewise.
  double variance_of(std::span<const double> values, const Context& context) const;

 protected:
  // The loss's rise from `from` to `to`, relative to its size. It may be NaN if the loss overflows.
  virtual double loss_change(const Scores& from, const Scores& to, const Context& context);

 private:
  Targets targets_;
  // What `mean_of` remembers, to be quicker the next time. It decides which exchanges are made, so
  // every shard's objective must have had the same calls.
  mutable std::atomic<double> largest_term_{0};
  mutable std::atomic<double> total_weight_{0};
};

std::unique_ptr<Objective> make_objective(std::string_view name, const Targets& targets);

// Writes all outputs' gradients, then their Hessians. For a probe it may write NaN.
using Differentiate = std::function<void(const Scores&, Iteration, std::span<double> derivatives)>;
// Has the link and the `mean_loss` of `base`, but takes its derivatives from the caller.
std::unique_ptr<Objective> with_given_derivatives(std::unique_ptr<Objective> base,
                                                  Differentiate differentiate);

// Each has a file here that defines make_<name>. A plain one takes LightGBM's steps, and shares the
// file of the loss that it is named after.
#define SILVIC_LOSSES(LOSS) \
  LOSS(squared_error)       \
  LOSS(absolute_error)      \
  LOSS(huber)               \
  LOSS(plain_huber)         \
  LOSS(fair)                \
  LOSS(quantile)            \
  LOSS(sorted_quantiles)    \
  LOSS(mape)                \
  LOSS(plain_mape)          \
  LOSS(cross_entropy)       \
  LOSS(poisson)             \
  LOSS(gamma)               \
  LOSS(tweedie)             \
  LOSS(normal)              \
  LOSS(cox)                 \
  LOSS(aft)                 \
  LOSS(declared)            \
  LOSS(binary_log_loss)     \
  LOSS(multiclass_log_loss) \
  LOSS(lambdarank)

#define SILVIC_DECLARE_LOSS(name) std::unique_ptr<Objective> make_##name(const Targets& targets);
SILVIC_LOSSES(SILVIC_DECLARE_LOSS)
#undef SILVIC_DECLARE_LOSS

}  // namespace silvic
