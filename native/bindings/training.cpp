// Objectives and the booster.
#include <algorithm>
#include <utility>

#include "bindings/objective.hpp"
#include "engine/devices.hpp"
#include "learner/additive.hpp"
#include "learner/booster.hpp"
#include "objective/metrics.hpp"
#include "objective/survival.hpp"

namespace silvic::bindings {
namespace {

template <class T>
std::span<const T> view_or_empty(const std::optional<Array<T>>& array) {
  return array ? view(*array) : std::span<const T>{};
}

Ensemble best_constant(const BoundObjective& self, std::size_t n_features, Array<double> offsets) {
  const Scores values = self.checked(offsets);
  return without_gil([&] {
    return Ensemble(n_features, self.get().link(), self.get().intercept(values, self.context()));
  });
}

std::vector<Units> units(const BoundObjective& self, Array<double> start, bool with_spreads) {
  const Scores values = self.checked(start);
  return without_gil([&] {
    std::vector<Units> found = measure_units(self.get(), values, self.context());
    if (with_spreads) measure_gradient_spreads(self.get(), values, self.context(), found);
    return found;
  });
}

double mean_loss(const BoundObjective& self, Array<double> scores) {
  const Scores values = self.checked(scores);
  return without_gil([&] { return self.get().mean_loss(values, self.context()); });
}

bool has_risen(const BoundObjective& self, Array<double> from, Array<double> to, double margin) {
  const Scores before = self.checked(from);
  const Scores after = self.checked(to);
  return without_gil([&] { return self.get().has_risen(before, after, margin, self.context()); });
}

double mean_loss_ahead(const BoundObjective& self, Array<double> scores) {
  const Scores values = self.checked(scores);
  return without_gil([&] { return self.get().mean_loss_ahead(values, self.context()); });
}

double metric(const BoundObjective& self, const std::string& name, Array<double> scores) {
  const Scores values = self.checked(scores);
  return without_gil([&] { return measure(name, self.get(), values, self.context()); });
}

// Unweighted, in the shape (2, outputs, rows).
Array<double> derivatives(const BoundObjective& bound, Array<double> scores) {
  const Scores values = bound.checked(scores);
  const std::size_t n = values.n_rows;
  Array<double> out({std::size_t{2}, values.n_outputs, n});
  bound.get().prepare(values, kProbe, bound.context());
  for (std::size_t k = 0; k < values.n_outputs && n > 0; ++k) {  // a shard may have no rows
    bound.get().derivatives(k, values, 0, {out.mutable_data(0, k), n}, {out.mutable_data(1, k), n});
  }
  return out;
}

double concordance_of(const Array<double>& bounds, const std::optional<Array<double>>& weights,
                      const Array<double>& risks) {
  const Targets targets{view(bounds), view_or_empty(weights), 0, 2, {}, {}};
  require(targets.weights.empty() || targets.weights.size() == targets.n_rows(),
          "each row needs one weight");
  const auto given = view(risks);
  return without_gil([&] { return concordance(targets, given); });
}

std::array<std::vector<double>, 2> baseline(const BoundObjective& self, Array<double> scores) {
  const Scores values = self.checked(scores);
  return without_gil([&] { return baseline_hazard(self.get().targets(), values); });
}

Array<Row> ranked_rows(const Array<double>& scores, const Array<Row>& query_ends) {
  return copy_to_array<Row>(rank_in_queries(view(scores), view(query_ends)));
}

Array<double> dropout_draws(std::uint64_t seed, std::int64_t iteration, std::uint32_t n) {
  const Draws draws = Draws(seed, Purpose::dropout).of(iteration);
  Array<double> values(n);
  for (std::uint32_t i = 0; i < n; ++i) *values.mutable_data(i) = draws.of_row(i) * 0x1p-32;
  return values;
}

std::unique_ptr<Booster> make_booster(const BoundDataset& dataset, const BoundObjective& objective,
                                      std::vector<Units> units, const TreeParams& params,
                                      const GpuOptions* gpu, std::size_t n_threads) {
  const Context context{Threads(n_threads), objective.context().shards};
  const auto make = [&] {
    auto engine = make_engine(dataset.data, objective.get(), params, context, gpu);
    Fit fit = make_fit(dataset.data, objective.get(), params, std::move(units), context.shards);
    return std::make_unique<Booster>(std::move(fit), std::move(engine), context.threads);
  };
  return interruptibly(make);
}

Ensemble grow(Booster& booster, std::int64_t iteration, const Ensemble& earlier,
              Array<double> scores) {
  const Scores values = view_scores(scores);
  return without_gil([&] { return booster.grow(iteration, earlier, values); });
}

Ensemble additive_model(const BoundTable& table, const Array<Row>& rows,
                        const Array<double>& targets, const Array<double>& weights,
                        const std::vector<AdditiveFeature>& features, const TreeParams& params) {
  return without_gil([&] {
    return fit_additive(table.table, view(rows), view(targets), view(weights), features, params);
  });
}

KeptScores& kept_by(Booster& booster) {
  require(booster.kept_scores() != nullptr, "this booster keeps no scores");
  return *booster.kept_scores();
}

void fetch_scores(Booster& booster, Array<double> out) {
  const Scores scores = view_scores(out);
  without_gil([&] { kept_by(booster).fetch(scores); });
}

void watch(Booster& booster, const BoundDataset& validation, Array<double> scores,
           const BoundObjective& of_validation, const BoundObjective& of_training) {
  const Scores values = view_scores(scores);
  interruptibly([&] {
    kept_by(booster).watch(validation.data, values, of_validation.get(), of_training.get());
  });
}

}  // namespace

BoundObjective::BoundObjective(const std::string& name, Array<double> y,
                               std::optional<Array<double>> weights, std::size_t n_classes,
                               std::vector<double> parameters, std::optional<Array<Row>> query_ends,
                               std::size_t n_threads, const py::object& shards)
    : y_(std::move(y)),
      weights_(std::move(weights)),
      query_ends_(std::move(query_ends)),
      shards_(make_collective(shards)),
      threads_(n_threads),
      objective_(make_objective(name, {view(y_), view_or_empty(weights_), n_classes,
                                       static_cast<std::size_t>(y_.ndim() == 2 ? y_.shape(0) : 1),
                                       std::move(parameters), view_or_empty(query_ends_)})) {}

void BoundObjective::take_derivatives_from(const py::function& function) {
  const auto differentiate = [function](const Scores& scores, Iteration iteration,
                                        std::span<double> out) {
    const GilHeld held;
    Array<double> copy({scores.n_outputs, scores.n_rows});
    std::copy(scores.values, scores.of(scores.n_outputs), copy.mutable_data());
    const auto given =
        call_python(function, py::make_tuple(copy, iteration == kProbe)).cast<Array<double>>();
    require(view(given).size() == out.size(), "the derivatives have the wrong shape");
    std::ranges::copy(view(given), out.data());
  };
  objective_ = with_given_derivatives(std::move(objective_), differentiate);
}

void bind_training(py::module_& module) {
  using namespace py::literals;
  SILVIC_BIND_PARAMS(module, TreeParams, SILVIC_TREE_PARAMS)
      .def_readwrite("histogram_bytes", &TreeParams::histogram_bytes);
  module.def("portable_log", portable_log);
  module.def("rank_in_queries", ranked_rows);
  module.def("concordance", concordance_of);
  module.def("dropout_draws", dropout_draws);
  module.def("fit_additive", additive_model);
  const py::class_<Units> opaque(module, "Units");
  py::class_<BoundObjective>(module, "Objective")
      .def(py::init<const std::string&, Array<double>, std::optional<Array<double>>, std::size_t,
                    std::vector<double>, std::optional<Array<Row>>, std::size_t,
                    const py::object&>(),
           "name"_a, "y"_a, "weights"_a = py::none(), py::kw_only(), "n_classes"_a = 0,
           "parameters"_a = py::tuple(), "query_ends"_a = py::none(), "n_threads"_a = 1,
           "shards"_a = py::none())
      .def_property_readonly("n_outputs",
                             [](const BoundObjective& self) { return self.get().n_outputs(); })
      .def("take_derivatives_from", &BoundObjective::take_derivatives_from)
      .def("units", units, "start"_a, "with_spreads"_a = false)
      .def("has_risen", has_risen)
      .def_property_readonly("link", [](const BoundObjective& self) { return self.get().link(); })
      .def("best_constant", best_constant)
      .def("mean_loss", mean_loss)
      .def("mean_loss_ahead", mean_loss_ahead)
      .def("derivatives", derivatives)
      .def("baseline_hazard", baseline)
      .def("metric", metric);
  py::class_<Booster>(module, "Booster")
      .def(py::init(&make_booster), "dataset"_a, "objective"_a, "units"_a, "params"_a,
           "gpu"_a = py::none(), "n_threads"_a = 1, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def_property_readonly("has_used_gpu",
                             [](const Booster& self) { return self.used_gpu() != nullptr; })
      .def_property_readonly("keeps_scores",
                             [](Booster& self) { return self.kept_scores() != nullptr; })
      .def("next_share", &Booster::next_share)
      .def("fetch_scores", fetch_scores, "out"_a.noconvert())
      .def("watch", watch)
      .def("mean_losses",
           [](Booster& self) { return without_gil([&] { return kept_by(self).mean_losses(); }); })
      .def("grow", grow, "iteration"_a, "earlier"_a, "scores"_a.noconvert());
}

}  // namespace silvic::bindings
