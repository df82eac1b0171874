// An objective with the arrays that it reads, and the threads and shards that it runs on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings/bindings.hpp"
#include "objective/objective.hpp"

namespace silvic::bindings {

class BoundObjective {
 public:
  BoundObjective(const std::string& name, Array<double> y, std::optional<Array<double>> weights,
                 std::size_t n_classes, std::vector<double> parameters,
                 std::optional<Array<Row>> query_ends, std::size_t n_threads,
                 const py::object& shards);

  Objective& get() const { return *objective_; }
  Context context() const { return {threads_, *shards_}; }

  // Call before anything else. See _core.pyi.
  void take_derivatives_from(const py::function& function);

  Scores checked(Array<double>& scores) const {
    const Scores values = view_scores(scores);
    get().check(values);
    return values;
  }

 private:
  Array<double> y_;
  std::optional<Array<double>> weights_;
  std::optional<Array<Row>> query_ends_;
  std::unique_ptr<Collective> shards_;
  Threads threads_;
  std::unique_ptr<Objective> objective_;
};

}  // namespace silvic::bindings
