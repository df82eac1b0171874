#include "learner/tree_learner.hpp"

#include <utility>

#include "learner/grower.hpp"
#include "learner/renewal.hpp"
#include "learner/sampling.hpp"
#include "learner/split_sample.hpp"

namespace silvic {

Tree learn_tree(const Fit& fit, Engine& engine, std::int64_t iteration, std::size_t output,
                double sample_advice, const Scores& scores) {
  const TreeParams& params = fit.params;
  const Layout& layout = fit.data.layout();
  const TreeKey key{params.seed, iteration, output};
  const Units units = fit.units[output];
  const SampleSize size(params, fit.data.n_global_rows(), layout.features.size());
  const double share = layout.features.empty() ? 1 : size.share(sample_advice);

  // With a number for min_child_weight, the fit is tied to the weights as they were given.
  const double unit = params.min_child_weight ? 1 : units.row;
  const Chances chances = share < 1 ? find_chances(engine.pilot(key, scores), share) : Chances{};
  const GradientSummary summary = engine.differentiate(key, scores, unit, chances);
  const Quantization quantization =
      choose_quantization(summary, chances, params.gradient_bits, fit.data.n_global_rows());

  GrownTree grown;
  if (!layout.features.empty()) {
    const double searched = chances.is_for_all ? 1 : share;
    const TreeParams limits = chances.is_for_all ? params : limits_for_sample(params, share);
    const auto features =
        tree_features(key.draws(Purpose::tree_features), layout, params.colsample_bytree);
    const SearchPlan plan{limits, Penalties(limits, units, searched), chances, quantization,
                          features};
    grown = Grower(layout, plan, engine).grow(key.draws(Purpose::node));
  }

  RenewedTree renewed = renew(grown, engine, fit.objective.refit(output), layout, params,
                              Penalties(params, units), quantization.scales);
  engine.add_to_scores(renewed.leaf_values);
  renewed.tree.sample_advice = size.advise(share, renewed.gain_held);
  return std::move(renewed.tree);
}

}  // namespace silvic
