// Exposes the core's inner stages, so that tests can compare them with naive implementations. Only
// editable and sanitized builds include this file.
#include <algorithm>
#include <chrono>
#include <functional>
#include <tuple>
#include <utility>

#include "backend/metal/source.hpp"
#include "bindings/bindings.hpp"
#include "bindings/objective.hpp"
#include "engine/devices.hpp"
#include "numeric/math.hpp"

namespace silvic::bindings {
namespace {

py::list describe_features(const BoundDataset& dataset) {
  using namespace py::literals;
  constexpr std::array kStorage{"dense", "wide", "sparse"};
  const Layout& layout = dataset.data.layout();
  py::list features;
  for (const Feature& feature : layout.features) {
    const auto storage = static_cast<std::size_t>(layout.groups[feature.group].storage);
    features.append(py::dict("source"_a = feature.source, "n_bins"_a = feature.n_bins,
                             "offset"_a = feature.offset, "group"_a = feature.group,
                             "storage"_a = kStorage[storage],
                             "upper_bounds"_a = copy_to_array(feature.mapper.upper_bounds())));
  }
  return features;
}

// Bins x (gradient, Hessian, count), cumulative within each of `features`.
Array<std::int64_t> to_array(Histogram& histogram, const Layout& layout,
                             std::span<const std::size_t> features) {
  Array<std::int64_t> array({layout.n_bins, std::size_t{3}});
  std::fill_n(array.mutable_data(), array.size(), 0);
  for (const std::size_t index : features) {
    const Feature& feature = layout.features[index];
    BinRoom room;
    const BinSums bins = histogram.read(feature, histogram.sparse_total, room);
    for (std::size_t bin = 0; bin < feature.n_bins; ++bin) {
      const auto [gradient, hessian, count] = bins.through(bin);
      std::ranges::copy(std::array{gradient, hessian, count},
                        array.mutable_data(feature.offset + bin));
    }
  }
  return array;
}

using ProbeSplit = std::tuple<LeafId, std::size_t, std::vector<std::uint8_t>>;

py::tuple trace_backend(const BoundDataset& dataset, const Array<std::int32_t>& gradients,
                        const Array<std::uint32_t>& hessians, int bits,
                        const std::vector<std::size_t>& features, const Array<bool>& in_bag,
                        const std::vector<ProbeSplit>& splits, std::size_t n_threads,
                        const GpuOptions* metal_options) {
  const Dataset& data = dataset.data;
  const Layout& layout = data.layout();
  const auto n_rows = static_cast<py::ssize_t>(data.n_rows());
  const Precision precision{bits, hessians.size() == 0};
  require(gradients.size() == n_rows && in_bag.size() == n_rows &&
              (precision.unit_hessian || hessians.size() == n_rows),
          "the arrays need one entry a row");
  require(bits >= Precision::kMinBits && bits <= Precision::kMaxBits, "bits are out of range");
  require(!features.empty() && features.back() < layout.features.size() &&
              std::ranges::adjacent_find(features, std::greater_equal{}) == features.end(),
          "features must ascend and exist");

  const auto backend = make_backend(data, Threads(n_threads), metal_options);
  for (py::ssize_t row = 0; row < n_rows; ++row) {
    backend->gradients()[row] = {gradients.data()[row],
                                 precision.unit_hessian ? 1 : hessians.data()[row]};
  }
  std::vector<std::uint8_t> bag(in_bag.data(), in_bag.data() + n_rows);
  for (auto& flag : bag) flag &= 1;
  if (std::ranges::count(bag, 1) == n_rows) bag.clear();
  Histogram left(data);
  Histogram right(data);
  left.prepare(precision, data.n_rows());
  py::list histograms;
  backend->start_tree({precision, features, bag}, left);
  histograms.append(to_array(left, layout, features));
  LeafId n_leaves = 1;
  for (const auto& [leaf, feature, goes_left] : splits) {
    require(leaf < n_leaves++ && feature < layout.features.size() &&
                goes_left.size() == layout.features[feature].n_bins &&
                std::ranges::max(goes_left) <= 1,
            "a split is out of range");
    const SplitRequest request{leaf, feature, goes_left, &left, &right};
    for (Histogram* own : {&left, &right}) own->prepare(precision, data.n_rows());
    backend->split({&request, 1});
    histograms.append(to_array(left, layout, features));
    histograms.append(to_array(right, layout, features));
  }
  const auto to_python = [](auto leaves) { return py::object(copy_to_array(leaves)); };
  return py::make_tuple(histograms, std::visit(to_python, backend->finish_tree()));
}

// Runs a job's tasks in turn, and books each to the simulated worker that would be free first.
struct SimulatedCores {
  static constexpr double kJobSeconds = 1e-6;
  static inline double seconds_saved = 0;
  static inline std::size_t n_jobs = 0;
  static inline bool is_busy = false;

  static bool run(std::size_t n_threads, std::size_t n_tasks, IndexTask task) {
    using Clock = std::chrono::steady_clock;
    if (std::exchange(is_busy, true)) return false;
    const auto start = Clock::now();
    std::vector<double> busy(n_threads);
    for (std::size_t index = 0; index < n_tasks; ++index) {
      const auto worker = std::ranges::min_element(busy);
      const auto before = Clock::now();
      task(index, worker - busy.begin());
      *worker += std::chrono::duration<double>(Clock::now() - before).count();
    }
    const double parallel = std::ranges::max(busy) + kJobSeconds;
    seconds_saved += std::chrono::duration<double>(Clock::now() - start).count() - parallel;
    ++n_jobs;
    is_busy = false;
    return true;
  }
};

// Returns the seconds that real cores would have saved in the call, and its number of jobs.
py::tuple simulate_cores(const py::function& call) {
  struct Scope {
    Scope() { replace_pool(SimulatedCores::run); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { replace_pool(nullptr); }
  };
  SimulatedCores::seconds_saved = 0;
  SimulatedCores::n_jobs = 0;
  SimulatedCores::is_busy = false;
  const Scope scope;
  call();
  return py::make_tuple(SimulatedCores::seconds_saved, SimulatedCores::n_jobs);
}

}  // namespace

void bind_probes(py::module_& module) {
  using namespace py::literals;
  module.attr("METAL_SOURCE") = metal::kSource;
  module.def("hessian_kind", [](const BoundObjective& objective) {
    return std::array{"unit", "refitted",
                      "varying"}[static_cast<std::size_t>(objective.get().hessian())];
  });
  module.def("describe_features", describe_features);
  module.def("trace_backend", trace_backend, "dataset"_a, "gradients"_a, "hessians"_a, "bits"_a,
             "features"_a, "in_bag"_a, "splits"_a, "n_threads"_a, "metal"_a = py::none());
  module.def("simulate_cores", simulate_cores);
  module.def("portable_exp", portable_exp);
}

}  // namespace silvic::bindings
