// What the binding files share: views of NumPy arrays, and wrappers that keep them alive.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "model/scores.hpp"
#include "numeric/require.hpp"

namespace silvic::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
Array<T> copy_to_array(std::span<const T> values) {
  return Array<T>(std::ssize(values), values.data());
}

inline Scores view_scores(Array<double>& array) {
  require(array.ndim() == 2, "scores must have the shape (outputs, rows)");
  return {array.mutable_data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

// Runs `work`, which must not touch Python objects, while other Python threads may run.
template <class Work>
auto without_gil(const Work& work) {
  claim_thread_storage();
  const py::gil_scoped_release released;
  return work();
}

struct BoundTable {
  Table table;
  std::vector<py::array> arrays;
};

struct BoundDataset {
  Dataset data;
  Array<Row> ids;
};

// `shards` is None, or has the methods of the Collective protocol in _core.pyi.
std::unique_ptr<Collective> make_collective(const py::object& shards);
// The CPU's if `metal_options` is None.
std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads,
                                      const py::object& metal_options);

void bind_data(py::module_& module);
void bind_device(py::module_& module);
void bind_model(py::module_& module);
void bind_training(py::module_& module);
void bind_probes(py::module_& module);

}  // namespace silvic::bindings
