// Tables, row samples and binned data sets.
#include <optional>
#include <utility>

#include "bindings/bindings.hpp"
#include "data/calendar.hpp"
#include "data/copies.hpp"
#include "data/row_sample.hpp"
#include "engine/binned_scores.hpp"

namespace silvic::bindings {
namespace {

Element element_of(const py::array& array) {
  if (py::isinstance<py::array_t<float>>(array)) return Element::float32;
  if (py::isinstance<py::array_t<double>>(array)) return Element::float64;
  if (py::isinstance<py::array_t<std::int8_t>>(array)) return Element::int8;
  if (py::isinstance<py::array_t<std::uint8_t>>(array)) return Element::uint8;
  if (py::isinstance<py::array_t<std::int16_t>>(array)) return Element::int16;
  if (py::isinstance<py::array_t<std::uint16_t>>(array)) return Element::uint16;
  if (py::isinstance<py::array_t<std::int32_t>>(array)) return Element::int32;
  if (py::isinstance<py::array_t<std::int64_t>>(array)) return Element::int64;
  throw py::type_error("the core does not read arrays of this type or byte order");
}

Strided first_column(const py::array& array, py::ssize_t ndim) {
  require(array.ndim() == ndim, "an array has the wrong number of dimensions");
  return {static_cast<const std::byte*>(array.data()), array.strides(0),
          static_cast<std::size_t>(array.shape(0)), element_of(array)};
}

BoundTable table_from_matrix(const py::array& matrix) {
  const Strided first = first_column(matrix, 2);
  std::vector<Strided> columns(matrix.shape(1), first);
  for (py::ssize_t j = 0; j < matrix.shape(1); ++j) columns[j].data += j * matrix.strides(1);
  return {Table::from_columns(std::move(columns)), {matrix}};
}

BoundTable table_from_columns(const std::vector<py::array>& arrays) {
  std::vector<Strided> columns;
  columns.reserve(arrays.size());
  for (const py::array& array : arrays) columns.push_back(first_column(array, 1));
  return {Table::from_columns(std::move(columns)), arrays};
}

BoundTable table_from_sparse_rows(const py::array& values, const py::array& columns,
                                  const py::array& starts, std::size_t n_columns) {
  return {Table::from_sparse_rows(first_column(values, 1), first_column(columns, 1),
                                  first_column(starts, 1), n_columns),
          {values, columns, starts}};
}

template <class Join>
BoundTable join_tables(const std::vector<BoundTable>& parts, const Join& join) {
  std::vector<Table> tables;
  std::vector<py::array> arrays;
  for (const BoundTable& part : parts) {
    tables.push_back(part.table);
    arrays.insert(arrays.end(), part.arrays.begin(), part.arrays.end());
  }
  return {join(tables), std::move(arrays)};
}

BoundTable stack_tables(const std::vector<BoundTable>& parts, std::size_t n_columns) {
  return join_tables(parts, [&](const auto& tables) { return Table::stack(tables, n_columns); });
}

py::tuple nonzero_values(const BoundTable& self) {
  std::vector<double> values;
  std::vector<std::int64_t> columns;
  std::vector<std::int64_t> starts{0};
  for (Row row = 0; row < self.table.n_rows(); ++row) {
    self.table.for_each_stored(row, [&](std::size_t column, double value) {
      if (value == 0) return;
      values.push_back(value);
      columns.push_back(static_cast<std::int64_t>(column));
    });
    starts.push_back(std::ssize(values));
  }
  return py::make_tuple(copy_to_array<double>(values), copy_to_array<std::int64_t>(columns),
                        copy_to_array<std::int64_t>(starts));
}

BoundTable with_pairs(const BoundTable& self, const py::sequence& listed) {
  std::vector<ColumnPair> pairs;
  for (const py::tuple pair : listed) {
    pairs.push_back(
        {pair[0].cast<std::size_t>(), pair[1].cast<char>(), pair[2].cast<std::size_t>()});
  }
  return {self.table.with_pairs(std::move(pairs)), self.arrays};
}

Array<double> read_column(const BoundTable& self, std::size_t index, const Array<Row>& rows) {
  return copy_to_array<double>(self.table.column(index, view(rows)));
}

template <auto Function>
auto examine_rows(const BoundTable& table, const Array<Row>& rows) {
  const auto selected = view(rows);
  table.table.check(selected);
  return interruptibly([&] { return Function(table.table, selected); });
}

BoundDataset make_dataset(const py::object& table, const Array<Row>& rows, const Array<Row>& ids,
                          const std::vector<bool>& is_categorical, const BinParams& params,
                          std::uint64_t seed, std::size_t n_threads, const py::object& shards) {
  const auto collective = make_collective(shards);
  const Selection selection{table.cast<const BoundTable&>().table, view(rows), view(ids)};
  const auto build = [&] {
    return Dataset(selection, is_categorical, params, seed, {Threads(n_threads), *collective});
  };
  return {interruptibly(build), py::make_tuple(table, rows, ids)};
}

std::optional<BoundDataset> bin_alike(const BoundDataset& self, const py::object& table,
                                      const Array<Row>& rows, const Array<Row>& ids,
                                      std::size_t n_threads, const py::object& shards) {
  const auto collective = make_collective(shards);
  const Context context{Threads(n_threads), *collective};
  const Selection selection{table.cast<const BoundTable&>().table, view(rows), view(ids)};
  if (!interruptibly([&] { return self.data.has_bins_for(selection, context); })) return {};
  return BoundDataset{interruptibly([&] { return Dataset(selection, self.data, context); }),
                      py::make_tuple(table, rows, ids)};
}

void add_scores_of_bins(const BoundDataset& self, const Ensemble& trees, Array<double> scores,
                        std::size_t n_threads) {
  const Scores values = view_scores(scores);
  without_gil([&] { add_binned_scores(self.data, trees, values, Threads(n_threads)); });
}

std::size_t count_dense_values(const BoundDataset& dataset) {
  std::size_t n_columns = 0;
  for (const Group& group : dataset.data.layout().groups) {
    if (group.storage == Storage::dense) n_columns += group.features.size();
  }
  return n_columns * dataset.data.n_rows();
}

Array<Row> hold_out(const Array<Row>& ids, const Array<std::uint32_t>& strata,
                    const Array<std::int64_t>& wanted, std::uint64_t seed,
                    const py::object& shards) {
  const auto collective = make_collective(shards);
  return copy_to_array<Row>(sample_rows(view(ids), view(strata), view(wanted),
                                        Draws(seed, Purpose::holdout), {Threads(), *collective}));
}

}  // namespace

void bind_data(py::module_& module) {
  using namespace py::literals;
  py::class_<BoundTable>(module, "Table")
      .def_static("from_matrix", table_from_matrix)
      .def_static("from_columns", table_from_columns)
      .def_static("from_sparse_rows", table_from_sparse_rows)
      .def_static("stack", stack_tables)
      .def_static(
          "beside",
          [](const std::vector<BoundTable>& parts) { return join_tables(parts, Table::beside); })
      .def("with_pairs", with_pairs)
      .def("nonzero", nonzero_values)
      .def_property_readonly("is_sparse",
                             [](const BoundTable& self) { return self.table.is_sparse(); })
      .def("column", read_column)
      .def_property_readonly("n_rows", [](const BoundTable& self) { return self.table.n_rows(); });
  SILVIC_BIND_PARAMS(module, BinParams, SILVIC_BIN_PARAMS);
  py::class_<BoundDataset>(module, "Dataset")
      .def(py::init(&make_dataset), "table"_a, "rows"_a, "ids"_a, py::kw_only(), "is_categorical"_a,
           "params"_a, "seed"_a, "n_threads"_a, "shards"_a = py::none())
      .def("alike", bin_alike)
      .def("add_scores", add_scores_of_bins, "trees"_a, "scores"_a.noconvert(), "n_threads"_a)
      .def_property_readonly("n_dense_values", count_dense_values);
  module.def("hash_rows", [](const BoundTable& table, const Array<Row>& rows) {
    return copy_to_array<std::uint64_t>(examine_rows<hash_rows>(table, rows));
  });
  module.def("calendar_parts", [](const Array<double>& seconds) {
    Array<float> parts({kCalendarParts, view(seconds).size()});
    calendar_parts(view(seconds), parts.mutable_data());
    return parts;
  });
  module.def("chance_of_equal_rows", examine_rows<chance_of_equal_rows>);
  module.def("hold_out", hold_out, "ids"_a, "strata"_a, "wanted"_a, "seed"_a,
             "shards"_a = py::none());
}

}  // namespace silvic::bindings
