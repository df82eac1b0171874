#include "engine/self_test.hpp"

#include <numeric>

#include "engine/devices.hpp"
#include "learner/booster.hpp"
#include "model/state.hpp"

namespace silvic {
namespace {

// A block of 12-bit gradients holds 8,191 rows. These rows fill one, all in the first bin of the
// last column, and start another. There are also more columns than one block of threads takes.
constexpr std::size_t kFullRows = 8200;
constexpr std::size_t kRows = kFullRows + 600;
constexpr std::size_t kColumns = 34;
constexpr std::size_t kLevels = 9;

// Columns 0 and 4 are categorical, the second with too many levels for a byte. Column 1 has NaN.
double value_at(Row row, std::size_t column) {
  const std::uint32_t random = Draws(0, Purpose::node).of(column).of_row(row);
  if (column == 0) return random % kLevels;
  if (column == 4) return random % 300;
  if (column == 1 && random % 7 == 0) return std::numeric_limits<double>::quiet_NaN();
  if (column + 1 == kColumns) return row < kFullRows ? 1 : 2 + row % 31;
  return 1 + random % 255;
}

// Fills `values`, and returns a view of them.
Table make_table(std::vector<double>& values) {
  values.resize(kColumns * kRows);
  std::vector<Strided> columns;
  for (std::size_t j = 0; j < kColumns; ++j) {
    for (Row row = 0; row < kRows; ++row) values[j * kRows + row] = value_at(row, j);
    columns.push_back({reinterpret_cast<const std::byte*>(&values[j * kRows]), sizeof(double),
                       kRows, Element::float64});
  }
  return Table::from_columns(columns);
}

struct Outcome {
  std::string trees;
  std::vector<double> scores;
  double loss = 0;
  GpuFacts gpu;
};

Outcome fit_once(const Dataset& data, Objective& objective, const TreeParams& params,
                 std::vector<double> start, const Context& context, const GpuOptions* gpu) {
  const std::size_t n_outputs = objective.n_outputs();
  Outcome outcome{{}, std::move(start), 0, {}};
  const Scores scores{outcome.scores.data(), n_outputs, kRows};
  Booster booster(make_fit(data, objective, params, std::vector<Units>(n_outputs), context.shards),
                  make_engine(data, objective, params, context, gpu), context.threads);
  const Ensemble none(kColumns, objective.link(), std::vector<double>(n_outputs));
  KeptScores* kept = booster.kept_scores();
  if (kept != nullptr) kept->watch(data, scores, objective, objective);
  outcome.trees = write_state(booster.grow(0, none, scores));
  if (kept != nullptr) kept->fetch(scores);
  outcome.loss = kept != nullptr ? kept->mean_losses()[0] : objective.mean_loss(scores, context);
  if (const GpuFacts* used = booster.used_gpu()) outcome.gpu = *used;
  return outcome;
}

}  // namespace

GpuFacts self_test(GpuOptions options) {
  options.cpu_cutoff = 0;
  options.wanted_blocks = 1;
  std::vector<Row> rows(kRows);
  std::iota(rows.begin(), rows.end(), 0);
  Collective alone;
  const Context context{Threads(), alone};
  std::vector<double> values;
  const Table table = make_table(values);
  std::vector<bool> is_categorical(kColumns);
  is_categorical[0] = is_categorical[4] = true;
  const Dataset data({table, rows, rows}, is_categorical, {}, 0, context);
  std::vector<double> start(kRows);
  const auto compare = [&](const char* loss, const Targets& targets, const TreeParams& params) {
    const auto objective = make_objective(loss, targets);
    Outcome found = fit_once(data, *objective, params, start, context, &options);
    const Outcome expected = fit_once(data, *objective, params, start, context, nullptr);
    if (found.trees != expected.trees || found.scores != expected.scores ||
        found.loss != expected.loss)
      throw DeviceError("the GPU and the CPU disagree in the self-test");
    return std::move(found.gpu);
  };

  // Every gradient and Hessian takes an extreme value, which fills the fields of a cell.
  std::vector<double> y(kRows, 1);
  std::fill_n(y.begin(), kFullRows, -1);
  const std::vector<double> weights(kRows, 2);
  TreeParams params;
  params.split_sample = 1;
  params.gradient_bits = 12;
  compare("squared_error", {y, weights, 0, 1, {}, {}}, params);

  // The highest precision, a sample of a bag, splits of each kind, and gradients that use every
  // bit.
  start.resize(2 * kRows);
  for (const Row row : rows) {
    const bool is_odd = static_cast<int>(value_at(row, 0)) % 2 == 1;
    y[row] = (is_odd ? value_at(row, 1) < 100 : value_at(row, 2) < 200) ? 1 : 0;
    start[row] = value_at(row, 3) / 128 - 1;
  }
  params.num_leaves = 6;
  params.max_cat_threshold = kLevels;
  params.subsample = 0.5;
  params.split_sample = 0.3;
  params.gradient_bits = Precision::kMaxBits;
  return compare("multiclass_log_loss", {y, {}, 2, 1, {}, {}}, params);
}

}  // namespace silvic
