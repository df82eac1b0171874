// Objectives and the booster.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "bindings/bindings.hpp"
#include "learner/booster.hpp"
#include "model/predictor.hpp"
#include "objective/binary_metrics.hpp"

namespace silvic::bindings {
namespace {

template <class T>
std::span<const T> view_or_empty(const std::optional<Array<T>>& array) {
  return array ? view(*array) : std::span<const T>{};
}

class BoundObjective {
 public:
  BoundObjective(const std::string& name, Array<double> y, std::optional<Array<double>> weights,
                 std::size_t n_classes, std::vector<double> parameters,
                 std::optional<Array<Row>> query_ends, std::size_t n_threads,
                 const py::object& shards)
      : y_(std::move(y)),
        weights_(std::move(weights)),
        query_ends_(std::move(query_ends)),
        shards_(make_collective(shards)),
        threads_(n_threads),
        objective_(make_objective(name, {view(y_), view_or_empty(weights_), n_classes,
                                         static_cast<std::size_t>(y_.ndim() == 2 ? y_.shape(0) : 1),
                                         std::move(parameters), view_or_empty(query_ends_)})) {}

  Objective& get() const { return *objective_; }
  Context context() const { return {threads_, *shards_}; }

  // Call before anything else. See _core.pyi.
  void take_derivatives_from(const py::function& function) {
    const auto differentiate = [function](const Scores& scores, Iteration iteration,
                                          std::span<double> out) {
      const py::gil_scoped_acquire held;
      const Array<double> copy({scores.n_outputs, scores.n_rows}, scores.values);
      const auto given = function(copy, iteration == kProbe).cast<Array<double>>();
      require(view(given).size() == out.size(), "the derivatives have the wrong shape");
      std::ranges::copy(view(given), out.data());
    };
    objective_ = with_given_derivatives(std::move(objective_), differentiate);
  }

  std::vector<Units> units(Array<double> start) const {
    const Scores values = checked(start);
    return without_gil([&] { return measure_units(get(), values, context()); });
  }

  bool has_risen(Array<double> from, Array<double> to, double margin) const {
    const Scores before = checked(from);
    const Scores after = checked(to);
    return without_gil([&] { return get().has_risen(before, after, margin, context()); });
  }

  Predictor constant_model(std::size_t n_features, Array<double> offsets) const {
    const Scores values = checked(offsets);
    return without_gil([&] {
      return Predictor(Model(n_features, get().link(), get().intercept(values, context())));
    });
  }

  double mean_loss(Array<double> scores) const {
    const Scores values = checked(scores);
    return without_gil([&] { return get().mean_loss(values, context()); });
  }

  Array<double> derivatives(Array<double> scores) const {
    const Scores values = checked(scores);
    const std::size_t n = values.n_rows;
    Array<double> out({std::size_t{2}, values.n_outputs, n});
    get().prepare(values, kProbe, context());
    for (std::size_t k = 0; k < values.n_outputs; ++k) {
      get().derivatives(k, values, 0, {out.mutable_data(0, k), n}, {out.mutable_data(1, k), n});
    }
    return out;
  }

  template <auto Metric>
  double metric(const Array<double>& scores) const {
    const auto values = view(scores);
    return without_gil([&] { return Metric(get().targets(), values); });
  }

 private:
  Scores checked(Array<double>& scores) const {
    const Scores values = view_scores(scores);
    get().check(values);
    return values;
  }

  Array<double> y_;
  std::optional<Array<double>> weights_;
  std::optional<Array<Row>> query_ends_;
  std::unique_ptr<Collective> shards_;
  Threads threads_;
  std::unique_ptr<Objective> objective_;
};

std::unique_ptr<Booster> make_booster(const BoundDataset& dataset, const BoundObjective& objective,
                                      std::vector<Units> units, const TreeParams& params,
                                      const py::object& metal_options) {
  const Context context = objective.context();
  return std::make_unique<Booster>(dataset.data, objective.get(), std::move(units), params,
                                   make_backend(dataset.data, context.threads, metal_options),
                                   context);
}

Predictor grow(Booster& booster, std::int64_t iteration, Array<double> scores) {
  const Scores values = view_scores(scores);
  return without_gil([&] { return Predictor(booster.grow(iteration, values)); });
}

void bind_params(py::module_& module) {
  py::class_<TreeParams> params(module, "TreeParams");
  params.def(py::init<>());
#define SILVIC_PARAM(name) params.def_readwrite(#name, &TreeParams::name)
  SILVIC_PARAM(learning_rate);
  SILVIC_PARAM(num_leaves);
  SILVIC_PARAM(max_depth);
  SILVIC_PARAM(min_child_samples);
  SILVIC_PARAM(min_child_weight);
  SILVIC_PARAM(min_split_gain);
  SILVIC_PARAM(reg_alpha);
  SILVIC_PARAM(reg_lambda);
  SILVIC_PARAM(max_delta_step);
  SILVIC_PARAM(path_smooth);
  SILVIC_PARAM(extra_trees);
  SILVIC_PARAM(extra_seed);
  SILVIC_PARAM(subsample);
  SILVIC_PARAM(subsample_freq);
  SILVIC_PARAM(colsample_bytree);
  SILVIC_PARAM(colsample_bynode);
  SILVIC_PARAM(cat_smooth);
  SILVIC_PARAM(cat_l2);
  SILVIC_PARAM(max_cat_threshold);
  SILVIC_PARAM(max_cat_to_onehot);
  SILVIC_PARAM(min_data_per_group);
  SILVIC_PARAM(monotone_constraints);
  SILVIC_PARAM(interaction_constraints);
  SILVIC_PARAM(gradient_bits);
  SILVIC_PARAM(seed);
  SILVIC_PARAM(histogram_bytes);
#undef SILVIC_PARAM
}

}  // namespace

void bind_training(py::module_& module) {
  using namespace py::literals;
  bind_params(module);
  const py::class_<Units> units(module, "Units");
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
      .def("units", &BoundObjective::units)
      .def("has_risen", &BoundObjective::has_risen)
      .def("derivatives", &BoundObjective::derivatives)
      .def_property_readonly("link", [](const BoundObjective& self) { return self.get().link(); })
      .def("constant_model", &BoundObjective::constant_model)
      .def("mean_loss", &BoundObjective::mean_loss)
      .def("roc_auc", &BoundObjective::metric<roc_auc>)
      .def("average_precision", &BoundObjective::metric<average_precision>);
  py::class_<Booster>(module, "Booster")
      .def(py::init(&make_booster), "dataset"_a, "objective"_a, "units"_a, "params"_a,
           "metal"_a = py::none(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def_property_readonly("has_used_gpu", &Booster::has_used_gpu)
      .def("grow", grow, "iteration"_a, "scores"_a.noconvert());
}

}  // namespace silvic::bindings
