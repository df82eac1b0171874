// Ensembles of trees, which Python never changes, and their predictors.
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "bindings/bindings.hpp"
#include "model/contributions.hpp"
#include "model/interactions.hpp"
#include "model/lightgbm_text.hpp"
#include "model/predictor.hpp"
#include "model/state.hpp"
#include "numeric/require.hpp"

namespace silvic::bindings {
namespace {

Ensemble extended(const Ensemble& self, const py::list& steps) {
  Ensemble model = self;
  for (const py::handle step : steps) model.extend(step.cast<const Ensemble&>());
  return model;
}

Ensemble blend(const py::list& listed, const std::vector<double>& weights) {
  std::vector<Ensemble> models;
  for (const py::handle model : listed) models.push_back(model.cast<const Ensemble&>());
  return Ensemble::blend(models, weights);
}

void add_scores(const Predictor& self, const BoundTable& table, const Array<Row>& rows,
                Array<double> scores, std::size_t n_threads) {
  const Scores out = view_scores(scores);
  const auto selected = view(rows);
  interruptibly([&] { self.add_scores(table.table, selected, out, Threads(n_threads)); });
}

Array<std::int32_t> find_leaves(const Predictor& self, const BoundTable& table,
                                const Array<Row>& rows, std::size_t n_threads) {
  Array<std::int32_t> leaves({rows.size(), std::ssize(self.model().trees)});
  std::int32_t* out = leaves.mutable_data();
  const auto selected = view(rows);
  interruptibly([&] { self.find_leaves(table.table, selected, out, Threads(n_threads)); });
  return leaves;
}

Array<double> contributions(const Ensemble& model, const BoundTable& table, const Array<Row>& rows,
                            std::size_t n_threads) {
  const auto selected = view(rows);
  Array<double> values({selected.size(), model.n_outputs(), model.n_features + 1});
  double* out = values.mutable_data();
  const std::size_t width = model.n_features + 1;
  interruptibly([&] {
    find_contributions(model, table.table, selected, out, Threads(n_threads));
    if (!model.has_linear_leaves()) return;
    Predictor(model).add_linear_parts(table.table, selected, out,
                                      {model.n_outputs() * width, width, 1}, Threads(n_threads));
  });
  return values;
}

Array<double> interactions(const Ensemble& model, const BoundTable& table, const Array<Row>& rows,
                           std::size_t n_threads) {
  const auto selected = view(rows);
  Array<double> values({selected.size(), model.n_features, model.n_features, model.n_outputs()});
  double* out = values.mutable_data();
  const std::size_t line = model.n_features * model.n_outputs();
  interruptibly([&] {
    find_interactions(model, table.table, selected, out, Threads(n_threads));
    if (!model.has_linear_leaves()) return;
    const Predictor::Strides diagonal{model.n_features * line, 1, line + model.n_outputs()};
    Predictor(model).add_linear_parts(table.table, selected, out, diagonal, Threads(n_threads));
  });
  return values;
}

void link_scores(const Link& link, Array<double> scores, std::size_t n_iterations,
                 std::size_t n_threads) {
  const Scores out = view_scores(scores);
  interruptibly([&] { apply_link(link, n_iterations, out, Threads(n_threads)); });
}

Ensemble from_lightgbm(std::string_view text, std::size_t first_line, std::size_t n_features,
                       std::size_t n_outputs, const Link& link) {
  auto trees = read_lightgbm_trees(text, first_line, n_features);
  if (n_outputs == 0 || trees.empty() || trees.size() % n_outputs != 0) {
    throw py::value_error("line " + std::to_string(first_line) +
                          ": the trees that start here don't make whole iterations");
  }
  Ensemble model(n_features, link, std::vector<double>(n_outputs));
  model.trees = std::move(trees);
  return model;
}

std::vector<std::string> to_lightgbm(const Ensemble& self) {
  const Ensemble model = self.without_intercept().separated();
  std::vector<std::string> blocks;
  blocks.reserve(model.trees.size());
  for (const auto& tree : model.trees) blocks.push_back(write_lightgbm_tree(*tree, blocks.size()));
  return blocks;
}

// For each feature with numerical splits, its lowest and highest threshold.
std::map<std::uint32_t, std::pair<double, double>> threshold_ranges(const Ensemble& self) {
  std::map<std::uint32_t, std::pair<double, double>> ranges;
  for (const auto& tree : self.trees) {
    for (const Branch& branch : tree->branches) {
      const double at = branch.condition.threshold;
      if (!branch.condition.levels.empty()) continue;
      auto& range = ranges.try_emplace(branch.condition.feature, at, at).first->second;
      range = {std::min(range.first, at), std::max(range.second, at)};
    }
  }
  return ranges;
}

void bind_link(py::module_& module) {
  using namespace py::literals;
  py::enum_<Curve>(module, "Curve")
      .value("identity", Curve::identity)
      .value("sigmoid", Curve::sigmoid)
      .value("softmax", Curve::softmax)
      .value("exp", Curve::exp)
      .value("softplus", Curve::softplus)
      .value("signed_square", Curve::signed_square)
      .value("sorted", Curve::sorted);
  py::class_<Link>(module, "Link")
      .def(py::init<Curve, double, bool, std::vector<Curve>>(), "curve"_a, "scale"_a = 1,
           "averages"_a = false, "curves"_a = py::tuple())
      .def_readonly("curves", &Link::curves)
      .def_readonly("curve", &Link::curve)
      .def_readonly("scale", &Link::scale)
      .def_readonly("averages", &Link::averages)
      .def(
          "__eq__", [](const Link& a, const Link& b) { return a == b; }, py::is_operator())
      .def("apply", link_scores, "scores"_a.noconvert(), "n_iterations"_a, "n_threads"_a);
}

void bind_trees(py::module_& module) {
  py::class_<NodeSummary>(module, "NodeSummary")
      .def_readonly("value", &NodeSummary::value)
      .def_readonly("weight", &NodeSummary::weight)
      .def_readonly("count", &NodeSummary::count);
  py::class_<Branch>(module, "Branch")
      .def_property_readonly("feature", [](const Branch& b) { return b.condition.feature; })
      .def_property_readonly("threshold", [](const Branch& b) { return b.condition.threshold; })
      .def_property_readonly("levels", [](const Branch& b) { return b.condition.levels.codes(); })
      .def_property_readonly("missing_type",
                             [](const Branch& b) { return static_cast<int>(b.condition.missing); })
      .def("goes_left", [](const Branch& b, double value) { return b.condition.goes_left(value); })
      .def_readonly("left", &Branch::left)
      .def_readonly("right", &Branch::right)
      .def_readonly("gain", &Branch::gain)
      .def_readonly("summary", &Branch::summary);
  py::class_<Tree>(module, "Tree")
      .def_readonly("branches", &Tree::branches)
      .def_readonly("leaves", &Tree::leaves)
      .def("output",
           [](const Tree& self, std::size_t k) {
             require(k < self.width(), "the tree has fewer outputs");
             return self.output(k);
           })
      .def_readonly("shrinkage", &Tree::shrinkage);
}

}  // namespace

void bind_model(py::module_& module) {
  using namespace py::literals;
  using Self = const Ensemble&;
  bind_link(module);
  bind_trees(module);
  const auto to_bytes = [](Self self) { return py::bytes(write_state(self)); };
  const auto from_bytes = [](const py::bytes& state) { return read_state(state); };
  py::class_<Ensemble>(module, "Ensemble")
      .def(py::init<std::size_t, Link, std::vector<double>>())
      .def_static("from_bytes", from_bytes)
      .def("to_bytes", to_bytes)
      .def(py::pickle(+to_bytes, +from_bytes))
      .def_static("from_lightgbm", from_lightgbm)
      .def("to_lightgbm", to_lightgbm)
      .def_readonly("link", &Ensemble::link)
      .def_readonly("n_features", &Ensemble::n_features)
      .def_property_readonly("n_outputs", &Ensemble::n_outputs)
      .def_property_readonly("n_iterations", &Ensemble::n_iterations)
      .def_property_readonly("n_trees", [](Self self) { return self.trees.size(); })
      .def_property_readonly("has_vector_leaves", &Ensemble::has_vector_leaves)
      .def("separated", &Ensemble::separated)
      .def("joined", &Ensemble::joined)
      .def_property_readonly("intercept",
                             [](Self self) { return copy_to_array<double>(self.intercept); })
      .def("tree", [](Self self, std::size_t index) { return *self.trees.at(index); })
      .def("first", &Ensemble::first)
      .def("picked", &Ensemble::picked)
      .def("with_leaf_values", &Ensemble::with_leaf_values)
      .def("output", &Ensemble::output)
      .def("extended", extended)
      .def("without_intercept", &Ensemble::without_intercept)
      .def_property_readonly("sample_advice", &Ensemble::sample_advice)
      .def("with_sample_advice", &Ensemble::with_sample_advice)
      .def_property_readonly("has_linear_leaves", &Ensemble::has_linear_leaves)
      .def_property_readonly("centres", &Ensemble::centres)
      .def("with_centres",
           [](Self self, const std::vector<double>& centres) { return self.with_centres(centres); })
      .def_static("blend", blend)
      .def("recoded", &Ensemble::recoded)
      .def("threshold_ranges", threshold_ranges)
      .def(
          "importances",
          [](Self self, bool by_gain) { return copy_to_array<double>(self.importances(by_gain)); },
          "by_gain"_a)
      .def("contributions", contributions)
      .def("interactions", interactions);
  py::class_<Predictor>(module, "Predictor")
      .def(py::init<Ensemble>())
      .def("add_scores", add_scores, "table"_a, "rows"_a, "scores"_a.noconvert(), "n_threads"_a)
      .def("find_leaves", find_leaves);
}

}  // namespace silvic::bindings
