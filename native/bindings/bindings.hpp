// What the binding files share: views of NumPy arrays, and wrappers that keep them alive.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "bindings/gil.hpp"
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

// Use as SILVIC_BIND_PARAMS(module, Struct, LIST). Python reads `Struct.names`.
#define SILVIC_BIND_PARAM(type, name, initial, condition) \
  bound.def_readwrite(#name, &Params::name);              \
  names.append(#name);
#define SILVIC_BIND_PARAMS(module, Struct, LIST)   \
  [&] {                                            \
    using Params = Struct;                         \
    py::class_<Params> bound(module, #Struct);     \
    py::list names;                                \
    LIST(SILVIC_BIND_PARAM)                        \
    bound.def(py::init<>()).attr("names") = names; \
    return bound;                                  \
  }()

struct BoundTable {
  Table table;
  std::vector<py::array> arrays;
};

struct BoundDataset {
  Dataset data;
  py::tuple referred_to;
};

// `shards` is None, or has the methods of the Collective protocol in _core.pyi.
std::unique_ptr<Collective> make_collective(const py::object& shards);

void bind_data(py::module_& module);
void bind_device(py::module_& module);
void bind_model(py::module_& module);
void bind_training(py::module_& module);
void bind_probes(py::module_& module);

}  // namespace silvic::bindings
