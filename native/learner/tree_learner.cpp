#include "learner/tree_learner.hpp"

#include <utility>

#include "data/spreads.hpp"
#include "learner/grower.hpp"
#include "learner/mixture.hpp"
#include "learner/renewal.hpp"
#include "learner/sampling.hpp"
#include "learner/slopes.hpp"
#include "learner/split_sample.hpp"

namespace silvic {

namespace {

double noise_of(const Objective& objective, TreeKey key) {
  double noise = key.mixture.empty() ? objective.noise(key.output) : 0;
  for (std::size_t k = 0; k < key.mixture.size(); ++k)
    noise += objective.noise(k) / static_cast<double>(key.mixture.size());
  return noise;
}

// Empty if the fit's own apply.
std::optional<TreeParams> own_params(const Fit& fit, TreeKey key) {
  if (!key.mixture.empty()) return mixed_limits(key.mixture, fit.params);
  if (key.output == 0 || fit.objective.link().curves.empty()) return {};
  TreeParams unconstrained = fit.params;
  unconstrained.monotone_constraints.clear();
  return unconstrained;
}

RenewedTree grow_and_renew(const Fit& fit, Engine& engine, TreeKey key, Units units, double share,
                           const Scores& scores) {
  const std::optional<TreeParams> own = own_params(fit, key);
  const TreeParams& params = own ? *own : fit.params;
  const Layout& layout = fit.data.layout();
  // If min_child_weight is a number, the fit depends on the scale of the weights anyway. Otherwise
  // the precision is chosen relative to a typical row, so that their scale doesn't matter.
  const double unit = params.min_child_weight ? 1 : units.row;
  const Chances chances = share < 1 ? find_chances(engine.pilot(key, scores), share) : Chances{};
  const double noise = noise_of(fit.objective, key);
  const GradientSummary summary = engine.differentiate(key, scores, unit, chances);
  const Quantization quantization =
      choose_quantization(summary, chances, params.gradient_bits, fit.data.n_global_rows());

  GrownTree grown;
  if (!layout.features.empty() && noise < kInfinity) {
    const double searched = chances.is_for_all ? 1 : share;
    const TreeParams limits = chances.is_for_all ? params : limits_for_sample(params, share);
    const auto features =
        tree_features(key.draws(Purpose::tree_features), layout, params.colsample_bytree);
    const SearchPlan plan{limits, Penalties(limits, units, searched, noise), chances, quantization,
                          features};
    grown = Grower(layout, plan, engine).grow(key.draws(Purpose::node));
  }

  const auto location = key.mixture.empty() ? fit.objective.refit(key.output) : std::nullopt;
  return renew(std::move(grown), engine, location, layout, params, Penalties(params, units),
               quantization.scales);
}

// Leaves the scores as they are.
RenewedTree grow_from_sample(const Fit& fit, Engine& engine, TreeKey key, Units units,
                             double sample_advice, const Scores& scores) {
  // A sample only estimates a child's size. If that costs a tree more of its gain than this, later
  // trees would repeat the mistake, so it is grown again on all rows.
  constexpr double kMostRefused = 0.03;
  const SampleSize size(fit.params, fit.data);
  const double share = fit.data.layout().features.empty() ? 1 : size.share(sample_advice);
  RenewedTree renewed = grow_and_renew(fit, engine, key, units, share, scores);
  const bool has_failed = share < 1 && renewed.gain_refused > kMostRefused;
  if (has_failed) renewed = grow_and_renew(fit, engine, key, units, 1, scores);
  renewed.tree.sample_advice = size.advise(share, has_failed ? 0 : renewed.gain_held);
  return renewed;
}

void make_linear(const Fit& fit, LinearRows& rows, Units units, RenewedTree& renewed) {
  Tree& tree = renewed.tree;
  const auto moments = rows.measure(path_features(tree, fit.spreads), renewed.tree_leaves);
  tree.linear_leaves =
      fit_slopes(tree, moments, fit.spreads, fit.params, Penalties(fit.params, units));
  rows.add_linear_to_scores(tree);
}

}  // namespace

Fit make_fit(const Dataset& data, const Objective& objective, TreeParams params,
             std::vector<Units> units, Collective& shards) {
  Fit fit{data, objective, std::move(params), std::move(units)};
  if (!fit.params.linear_tree) return fit;
  fit.spreads = measure_spreads(data, shards);
  for (const std::size_t column : fit.params.coded_columns) fit.spreads.at(column) = 0;
  return fit;
}

Tree learn_tree(const Fit& fit, Engine& engine, std::int64_t iteration, std::size_t output,
                double sample_advice, const Scores& scores) {
  const TreeKey key{fit.params.seed, iteration, output};
  RenewedTree renewed =
      grow_from_sample(fit, engine, key, fit.units[output], sample_advice, scores);
  if (fit.params.linear_tree && iteration > 0) {  // the first tree is constant in LightGBM too
    make_linear(fit, *engine.linear_rows(), fit.units[output], renewed);
  } else {
    engine.add_to_scores(renewed.tree.values_at(renewed.tree_leaves));
  }
  return std::move(renewed.tree);
}

Tree learn_vector_tree(const Fit& fit, Engine& engine, std::int64_t iteration, double sample_advice,
                       const Scores& scores) {
  TreeKey key{fit.params.seed, iteration};
  const std::vector<double> shares =
      draw_mixture(key.draws(Purpose::mixture), fit.units, iteration);
  key.mixture = shares;
  const Units units = mixed_units(shares, fit.units);
  RenewedTree renewed = grow_from_sample(fit, engine, key, units, sample_advice, scores);
  const TreeParams params = with_early_steps(fit.params, fit.units[0], iteration);
  renew_vectors(renewed, *engine.vector_rows(), fit.objective, params, fit.units);
  engine.add_to_scores(renewed.tree.values_at(renewed.tree_leaves));
  return std::move(renewed.tree);
}

}  // namespace silvic
