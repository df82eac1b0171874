// A loss on fixed targets. To add one, write a file here and a line in objective.cpp's table.
//
// Rows' values come unweighted; callers apply the weights. Only the functions of
// numeric/math.hpp may be used, so that results are the same on every machine.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/scores.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// The arrays outlive the objective.
struct Targets {
  std::span<const double> y;        // class numbers, for classification
  std::span<const double> weights;  // empty if all are 1
  std::size_t n_classes = 0;

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

class Objective {
 public:
  explicit Objective(const Targets& targets) : targets_(targets) {}
  virtual ~Objective() = default;

  virtual Link link() const = 0;
  virtual std::size_t n_outputs() const { return 1; }
  virtual bool has_unit_hessian() const { return false; }

  // The constant scores with the least loss.
  virtual std::vector<double> intercept(const Context& context) const = 0;
  // Called before an iteration's trees change the scores, one output after another.
  virtual void start_iteration(const Scores& /*scores*/, Threads /*threads*/) {}
  // For the rows from `first` on. `hessians` may be empty if has_unit_hessian().
  virtual void derivatives(std::size_t output, const Scores& scores, std::size_t first,
                           std::span<double> gradients, std::span<double> hessians) const = 0;
  virtual void losses(const Scores& scores, std::size_t first, std::span<double> out) const = 0;

  std::size_t n_rows() const { return targets_.y.size(); }
  const Targets& targets() const { return targets_; }
  // Throws unless the scores have this objective's shape.
  void check(const Scores& scores) const;
  double mean_loss(const Scores& scores, const Context& context) const;

 protected:
  // Over all shards.
  double weighted_mean(std::vector<double> values, const Context& context) const;
  // The log of each class's share of the weight. A class without weight gets a share of 1e-15.
  std::vector<double> class_log_shares(const Context& context) const;

 private:
  Targets targets_;
};

std::unique_ptr<Objective> make_objective(std::string_view name, const Targets& targets);

std::unique_ptr<Objective> make_squared_error(const Targets& targets);
std::unique_ptr<Objective> make_binary_log_loss(const Targets& targets);
std::unique_ptr<Objective> make_multiclass_log_loss(const Targets& targets);

}  // namespace silvic
