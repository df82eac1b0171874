// Models. Python holds each one with its predictor, and never changes it.
#include <string_view>
#include <utility>

#include "bindings/bindings.hpp"
#include "model/predictor.hpp"
#include "model/state.hpp"

namespace silvic::bindings {
namespace {

Predictor extended(const Predictor& self, const py::list& steps) {
  Model model = self.model();
  for (const py::handle step : steps) model.extend(step.cast<const Predictor&>().model());
  return Predictor(std::move(model));
}

void add_scores(const Predictor& self, const BoundTable& table, const Array<Row>& rows,
                Array<double> scores, std::size_t n_threads) {
  const Scores out = view_scores(scores);
  const auto selected = view(rows);
  without_gil([&] { self.add_scores(table.table, selected, out, Threads(n_threads)); });
}

Array<std::int32_t> find_leaves(const Predictor& self, const BoundTable& table,
                                const Array<Row>& rows, std::size_t n_threads) {
  Array<std::int32_t> leaves({rows.size(), std::ssize(self.model().trees)});
  std::int32_t* out = leaves.mutable_data();
  const auto selected = view(rows);
  without_gil([&] { self.find_leaves(table.table, selected, out, Threads(n_threads)); });
  return leaves;
}

void link_scores(const Predictor& self, Array<double> scores, std::size_t n_threads) {
  const Scores out = view_scores(scores);
  without_gil([&] { apply_link(self.model().link, out, Threads(n_threads)); });
}

std::vector<std::uint32_t> level_codes(const Branch& branch) {
  const LevelSet& levels = branch.condition.levels;
  std::vector<std::uint32_t> codes;
  for (std::uint32_t code = 0; code / 32 < levels.words.size(); ++code) {
    if (levels.contains(code)) codes.push_back(code);
  }
  return codes;
}

void bind_trees(py::module_& module) {
  py::class_<NodeSummary>(module, "NodeSummary")
      .def_readonly("value", &NodeSummary::value)
      .def_readonly("weight", &NodeSummary::weight)
      .def_readonly("count", &NodeSummary::count);
  py::class_<Branch>(module, "Branch")
      .def_property_readonly("feature", [](const Branch& b) { return b.condition.feature; })
      .def_property_readonly("threshold", [](const Branch& b) { return b.condition.threshold; })
      .def_property_readonly("levels", level_codes)
      .def("goes_left", [](const Branch& b, double value) { return b.condition.goes_left(value); })
      .def_readonly("left", &Branch::left)
      .def_readonly("right", &Branch::right)
      .def_readonly("gain", &Branch::gain)
      .def_readonly("summary", &Branch::summary);
  py::class_<Tree>(module, "Tree")
      .def_readonly("branches", &Tree::branches)
      .def_readonly("leaves", &Tree::leaves);
}

}  // namespace

void bind_model(py::module_& module) {
  using namespace py::literals;
  using Self = const Predictor&;
  bind_trees(module);
  py::class_<Predictor>(module, "Model")
      .def_static("from_bytes", [](const py::bytes& state) { return Predictor(read_state(state)); })
      .def("to_bytes", [](Self self) { return py::bytes(write_state(self.model())); })
      .def_property_readonly("n_features", [](Self self) { return self.model().n_features; })
      .def_property_readonly("n_outputs", [](Self self) { return self.model().n_outputs(); })
      .def_property_readonly("n_iterations", [](Self self) { return self.model().n_iterations(); })
      .def_property_readonly(
          "intercept", [](Self self) { return copy_to_array<double>(self.model().intercept); })
      .def("tree", [](Self self, std::size_t index) { return *self.model().trees.at(index); })
      .def("first", [](Self self, std::size_t n) { return Predictor(self.model().first(n)); })
      .def("step", [](Self self, std::size_t i) { return Predictor(self.model().step(i)); })
      .def("extended", extended)
      .def(
          "importances",
          [](Self self, bool by_gain) {
            return copy_to_array<double>(self.model().importances(by_gain));
          },
          "by_gain"_a)
      .def("add_scores", add_scores, "table"_a, "rows"_a, "scores"_a.noconvert(), "n_threads"_a)
      .def("find_leaves", find_leaves)
      .def("apply_link", link_scores, "scores"_a.noconvert(), "n_threads"_a);
}

}  // namespace silvic::bindings
