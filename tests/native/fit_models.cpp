// Fits a range of models without Python, and prints the instruction set, then a line for each
// model: a hash of its stored bytes and of its predictions.
#include <cmath>
#include <iostream>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/cpu_backend.hpp"
#include "engine/host_engine.hpp"
#include "learner/additive.hpp"
#include "learner/booster.hpp"
#include "model/predictor.hpp"
#include "model/state.hpp"
#include "numeric/isa.hpp"

namespace {

using namespace silvic;

constexpr std::size_t kRows = 20'000;
constexpr std::size_t kColumns = 40;

double uniform(std::size_t column, Row row) {
  return Draws(1, Purpose::node).of(column).of_row(row) * 0x1p-32;
}

// Two categorical columns, eight dense ones of which one has NaN, and sparse ones.
double cell(std::size_t column, Row row) {
  const double u = uniform(column, row);
  if (column < 2) return std::floor(u * (column == 0 ? 9 : 400));
  if (column == 2 && u < 0.1) return std::nan("");
  return column < 10 || u < 0.05 ? uniform(column + kColumns, row) - 0.4 : 0;
}

struct Problem {
  Problem() : rows(kRows), values(kColumns * kRows) {
    std::iota(rows.begin(), rows.end(), 0);
    for (std::size_t j = 0; j < kColumns; ++j) {
      for (const Row row : rows) values[j * kRows + row] = cell(j, row);
      columns.push_back({reinterpret_cast<const std::byte*>(&values[j * kRows]), sizeof(double),
                         kRows, Element::float64});
    }
    for (const Row row : rows) {
      const double levels = uniform(99, static_cast<Row>(cell(0, row) + cell(1, row)));
      const double gap = std::isnan(cell(2, row)) ? 1 : 0;
      signal.push_back(1 + levels + gap + cell(3, row) * cell(4, row) + 2 * cell(20, row));
      weights.push_back(0.1 + uniform(98, row));
    }
  }

  std::vector<Row> rows;
  std::vector<double> values;
  std::vector<Strided> columns;
  std::vector<double> signal;
  std::vector<double> weights;
};

std::uint64_t hash(std::string_view bytes) {
  Draws state;
  for (const char byte : bytes) state = state.of(static_cast<unsigned char>(byte));
  return state.bits();
}

std::vector<double> targets_for(std::string_view loss, std::size_t n_classes,
                                std::vector<double> y) {
  for (double& value : y) {
    if (n_classes > 0)
      value = static_cast<double>(static_cast<std::size_t>(2 * value + 4) % n_classes);
    if (n_classes == 0) value = std::abs(value);
    if (loss == "cross_entropy") value /= 1 + value;
  }
  return y;
}

void fit(const Problem& problem, std::string_view loss, std::size_t n_classes, bool with_options) {
  Collective alone;
  const Context context{Threads(2), alone};
  const Table table = Table::from_columns(problem.columns);
  std::vector<bool> is_categorical(kColumns);
  is_categorical[0] = is_categorical[1] = true;
  const Dataset data({table, problem.rows, problem.rows}, is_categorical, {}, 0, context);

  const std::vector<double> y = targets_for(loss, n_classes, problem.signal);
  Targets targets;
  targets.y = y;
  if (with_options) targets.weights = problem.weights;
  targets.n_classes = n_classes;
  targets.parameters = {loss == "tweedie" ? 1.4 : 0.3};
  if (loss == "lambdarank") targets.parameters = {10, 1};
  std::vector<Row> query_ends;
  for (Row end = 50; end <= kRows; end += 50) query_ends.push_back(end);
  targets.query_ends = query_ends;
  const auto objective = make_objective(loss, targets);
  TreeParams params;
  params.learning_rate = 0.2;
  params.num_leaves = 40;
  params.min_child_samples = 10;
  params.max_cat_threshold = 32;
  if (with_options) {
    params.subsample = params.colsample_bytree = params.colsample_bynode = 0.8;
    params.reg_lambda = params.path_smooth = 0.7;
    params.reg_alpha = 0.05;
    params.split_sample = 0.3;
    params.extra_trees = n_classes != 2;
    params.monotone_constraints.resize(kColumns);
    params.monotone_constraints[3] = 1;
  }
  params.linear_tree = !with_options && n_classes > 0;
  std::vector<double> zeros(objective->n_outputs() * kRows);
  Ensemble model(kColumns, objective->link(),
                 objective->intercept({zeros.data(), objective->n_outputs(), kRows}, context));
  std::vector<double> running;
  for (const double start : model.intercept) running.insert(running.end(), kRows, start);
  std::vector<double> predicted = running;
  const auto units = measure_units(*objective, {running.data(), model.n_outputs(), kRows}, context);
  auto backend = std::make_unique<cpu::CpuBackend>(data, context.threads);
  Booster booster(
      make_fit(data, *objective, params, units, alone),
      std::make_unique<HostEngine>(data, *objective, params, std::move(backend), context),
      context.threads);
  for (int i = 0; i < 5; ++i)
    model.extend(booster.grow(i, model, {running.data(), model.n_outputs(), kRows}));

  const Scores scores{predicted.data(), model.n_outputs(), kRows};
  Predictor(model).add_scores(table, problem.rows, scores, context.threads);
  apply_link(model.link, model.n_iterations(), scores, context.threads);
  std::cout << loss << ' ' << model.trees.back()->leaves.size() << ' ' << hash(write_state(model))
            << ' '
            << hash({reinterpret_cast<const char*>(predicted.data()),
                     predicted.size() * sizeof(double)})
            << '\n';
}

void fit_additive_start(const Problem& problem) {
  const std::vector<AdditiveFeature> features{
      {0, true}, {2, false}, {3, false}, {20, false}, {1, true}};
  TreeParams params;
  params.learning_rate = 0.2;
  const Ensemble model = fit_additive(Table::from_columns(problem.columns), problem.rows,
                                      problem.signal, problem.weights, features, params);
  std::cout << "additive " << model.trees.back()->leaves.size() << ' ' << hash(write_state(model))
            << '\n';
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::cout << active_isa() << '\n';
  const Problem problem;
  for (const bool with_options : {false, true}) {
    for (const auto* loss : {"squared_error", "absolute_error", "huber", "quantile", "poisson",
                             "gamma", "tweedie", "mape", "cross_entropy", "lambdarank"}) {
      fit(problem, loss, 0, with_options);
    }
    fit(problem, "binary_log_loss", 2, with_options);
    fit(problem, "multiclass_log_loss", 3, with_options);
  }
  fit_additive_start(problem);
}
