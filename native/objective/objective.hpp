// A loss on fixed targets. To add one, write a file here and a line in objective.cpp's table.
//
// Rows' values come unweighted; callers apply the weights. Only the functions of
// numeric/math.hpp may be used, so that results are the same on every machine.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "data/table.hpp"
#include "model/scores.hpp"
#include "objective/location.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

// The arrays outlive the objective.
struct Targets {
  std::span<const double> y;        // n_columns x rows; class numbers, for classification
  std::span<const double> weights;  // empty if all are 1
  std::size_t n_classes = 0;
  std::size_t n_columns = 1;
  std::vector<double> parameters;   // of the loss: its quantiles, its delta or its power
  std::span<const Row> query_ends;  // for ranking; each query is a run of rows

  std::size_t n_rows() const { return y.size() / n_columns; }
  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const double* y_of(std::size_t output) const { return y.data() + output % n_columns * n_rows(); }
};

class Objective {
 public:
  explicit Objective(Targets targets) : targets_(std::move(targets)) {}
  virtual ~Objective() = default;

  virtual Link link() const = 0;
  virtual std::size_t n_outputs() const { return 1; }
  virtual bool has_unit_hessian() const { return false; }
  // If set, a node outputs this location of y - score instead of a Newton step.
  virtual std::optional<Location> refit(std::size_t /*output*/) const { return {}; }

  // The constants that, added to `offsets`, give the least loss.
  virtual std::vector<double> intercept(const Scores& offsets, const Context& context) = 0;
  // Called before an iteration's trees change the scores, one output after another.
  virtual void start_iteration(const Scores& /*scores*/, Threads /*threads*/) {}
  // For the rows from `first` on. `hessians` may be empty if has_unit_hessian().
  virtual void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                           std::span<double> gradients, std::span<double> hessians) const = 0;
  // Over all shards.
  virtual double mean_loss(const Scores& scores, const Context& context) const = 0;

  std::size_t n_rows() const { return targets_.n_rows(); }
  const Targets& targets() const { return targets_; }
  // Throws unless the scores have this objective's shape.
  void check(const Scores& scores) const;
  // The grid on which all shards' weights add up exactly.
  FixedPoint weight_grid(Collective& shards) const;

 protected:
  // The weighted mean, over all shards, of what `fill(first, values)` writes for blocks of rows.
  template <class Fill>
  double mean_of(const Context& context, const Fill& fill) const {
    std::vector<double> values(n_rows());
    context.threads.for_work(values.size() * n_outputs())
        .run_blocks(values.size(), 1024, [&](auto begin, auto end, auto) {
          fill(begin, std::span(values).subspan(begin, end - begin));
        });
    return weighted_mean(values, context);
  }

 private:
  double weighted_mean(std::span<double> values, const Context& context) const;

  Targets targets_;
};

std::unique_ptr<Objective> make_objective(std::string_view name, const Targets& targets);

// Has the link and the loss of `base`, but starts from zero and takes its derivatives from the
// caller, who refills them before each iteration: all outputs' gradients, then their Hessians.
std::unique_ptr<Objective> with_given_derivatives(std::unique_ptr<Objective> base,
                                                  std::span<const double> derivatives);

std::unique_ptr<Objective> make_squared_error(const Targets& targets);
std::unique_ptr<Objective> make_absolute_error(const Targets& targets);
std::unique_ptr<Objective> make_huber(const Targets& targets);
std::unique_ptr<Objective> make_quantile(const Targets& targets);
std::unique_ptr<Objective> make_sorted_quantiles(const Targets& targets);
std::unique_ptr<Objective> make_poisson(const Targets& targets);
std::unique_ptr<Objective> make_gamma(const Targets& targets);
std::unique_ptr<Objective> make_tweedie(const Targets& targets);
std::unique_ptr<Objective> make_binary_log_loss(const Targets& targets);
std::unique_ptr<Objective> make_multiclass_log_loss(const Targets& targets);
std::unique_ptr<Objective> make_lambdarank(const Targets& targets);

}  // namespace silvic
