#include "learner/additive.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "learner/effect.hpp"
#include "numeric/require.hpp"
#include "numeric/ridge.hpp"

namespace silvic {
namespace {

// All effects' cells are numbered in turn.
struct AdditiveInputs {
  std::vector<Effect> effects;
  std::vector<std::size_t> first_cells;  // by effect
  std::size_t n_cells = 0;
  std::vector<Effect::Shape> shapes;
  std::vector<std::size_t> first_cells_of_shapes;

  void add(Effect effect) {
    for (Effect::Shape& shape : effect.shapes()) {
      shapes.push_back(std::move(shape));
      first_cells_of_shapes.push_back(n_cells);
    }
    first_cells.push_back(n_cells);
    n_cells += effect.n_cells();
    effects.push_back(std::move(effect));
  }

  // Takes lines with a sum for each cell. Returns, for each shape, its sum in every line.
  std::vector<double> by_shape(const std::vector<double>& lines) const {
    std::vector<double> sums;
    for (std::size_t a = 0; a < shapes.size(); ++a) {
      const std::vector<double>& own = shapes[a].by_cell;
      for (std::size_t at = first_cells_of_shapes[a]; at < lines.size(); at += n_cells) {
        sums.push_back(std::inner_product(own.begin(), own.end(), &lines[at], 0.0));
      }
    }
    return sums;
  }

  // A row has a share in at most two cells of an effect, so the sums are taken by cell.
  NormalEquations equations(std::span<const double> targets,
                            std::span<const double> weights) const {
    std::vector<double> products(n_cells * n_cells);
    std::vector<double> with_target(n_cells);
    double squares = 0;
    std::vector<std::pair<std::size_t, double>> shares;
    for (std::size_t row = 0; row < targets.size(); ++row) {
      shares.clear();
      for (std::size_t j = 0; j < effects.size(); ++j) {
        const auto [cell, back] = effects[j].place(row);
        if (back > 0) shares.emplace_back(first_cells[j] + cell - 1, back);
        shares.emplace_back(first_cells[j] + cell, 1 - back);
      }
      squares += weights[row] * targets[row] * targets[row];
      for (std::size_t a = 0; a < shares.size(); ++a) {
        const double own = weights[row] * shares[a].second;
        with_target[shares[a].first] += own * targets[row];
        double* line = &products[shares[a].first * n_cells];
        for (std::size_t b = 0; b <= a; ++b) line[shares[b].first] += own * shares[b].second;
      }
    }
    for (std::size_t a = 0; a < n_cells; ++a) {
      for (std::size_t b = 0; b < a; ++b) products[b * n_cells + a] = products[a * n_cells + b];
    }
    return {by_shape(by_shape(products)), by_shape(with_target), squares,
            static_cast<double>(targets.size())};
  }

  // Returns each cell's value.
  std::vector<double> solve(const NormalEquations& sums) const {
    std::vector<std::size_t> kinds(shapes.size());
    std::ranges::transform(shapes, kinds.begin(), &Effect::Shape::kind);
    const std::vector<double> factors = solve_ridge(sums, kinds);
    std::vector<double> values(n_cells);
    for (std::size_t a = 0; a < shapes.size(); ++a) {
      for (std::size_t k = 0; k < shapes[a].by_cell.size(); ++k) {
        values[first_cells_of_shapes[a] + k] += factors[a] * shapes[a].by_cell[k];
      }
    }
    return values;
  }
};

}  // namespace

Ensemble fit_additive(const Table& table, std::span<const Row> rows,
                      std::span<const double> targets, std::span<const double> weights,
                      std::span<const AdditiveFeature> features, const TreeParams& params) {
  const std::size_t n = rows.size();
  require(n > 0 && targets.size() == n && weights.size() == n,
          "each row needs one target and weight");
  AdditiveInputs inputs;
  for (const auto& [number, is_categorical] : features) {
    inputs.add({number, is_categorical, table.column(number, rows), weights});
  }

  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> relative(n);
  double mean = 0;
  for (std::size_t i = 0; i < n; ++i) {
    relative[i] = weights[i] / total * static_cast<double>(n);
    mean += weights[i] / total * targets[i];
  }
  double unit = std::numeric_limits<double>::min();
  for (const double target : targets) unit = std::max(unit, std::abs(target - mean));
  std::vector<double> scaled_targets(n);
  for (std::size_t i = 0; i < n; ++i) scaled_targets[i] = (targets[i] - mean) / unit;
  std::vector<double> values = inputs.solve(inputs.equations(scaled_targets, relative));
  for (double& value : values) value *= unit;

  // Boosting records the whole gain of each step, of which it takes only a part. This is the sum
  // that it would record for the same effect, so that importances are on one scale.
  const double gain_factor = 1 / (params.learning_rate * (2 - params.learning_rate));
  Ensemble model(table.n_columns(), Link{}, {mean});
  for (std::size_t j = 0; j < inputs.effects.size(); ++j) {
    model.trees.push_back(std::make_shared<const Tree>(
        inputs.effects[j].tree(std::span(values).subspan(inputs.first_cells[j]), gain_factor,
                               params.reads_unseen_missing_as_zero)));
  }
  return model;
}

}  // namespace silvic
