#include "learner/tree_learner.hpp"

#include <utility>

#include "learner/grower.hpp"
#include "learner/renewal.hpp"
#include "learner/sampling.hpp"

namespace silvic {

TreeLearner::TreeLearner(const Dataset& data, Objective& objective, TreeParams params,
                         std::unique_ptr<Backend> backend, const Context& context)
    : data_(data),
      params_(std::move(params)),
      backend_(std::move(backend)),
      context_(context),
      gradients_(data, objective, context),
      cache_(data.layout(), gradients_.has_unit_hessian(), params_.histogram_bytes) {
  if (objective.refit(0)) residuals_ = std::make_unique<NodeResiduals>(objective, context);
}

Tree TreeLearner::learn(std::int64_t iteration, std::size_t output, Units units,
                        std::span<const std::uint8_t> in_bag, const Scores& scores) {
  const auto draws = [&](Purpose purpose) {
    return Draws(params_.seed, purpose).of(iteration).of(output);
  };
  const Layout& layout = data_.layout();
  const Penalties penalties(params_, units);
  // With a number for min_child_weight, the fit is tied to the weights as they were given.
  gradients_.compute(output, scores, params_.min_child_weight ? 1 : units.row);
  const Quantization quantization = gradients_.choose_quantization(params_.gradient_bits);

  // With nothing to split on, the tree is a root over all rows.
  GrownTree grown{{}, {data_.n_global_rows()}, {0}};
  std::span<const LeafId> leaf_of_row;
  if (layout.features.empty()) {
    in_bag = {};
  } else {
    gradients_.round(quantization, draws(Purpose::rounding), backend_->gradients());
    const auto features =
        tree_features(draws(Purpose::tree_features), layout, params_.colsample_bytree);
    const TreeSetup setup{quantization.precision, features, in_bag};
    grown =
        Grower(layout, params_, penalties, setup, quantization.scales, *backend_, cache_, context_)
            .grow(draws(Purpose::node));
    leaf_of_row = backend_->finish_tree();
  }

  const LeafSums sums = gradients_.sum_by_leaf(leaf_of_row, grown.node_of_leaf.size(), in_bag);
  if (residuals_) residuals_->collect(grown, {leaf_of_row, in_bag}, output, scores);
  RenewedTree renewed =
      renew(grown, sums, residuals_.get(), layout, params_, penalties, quantization.scales);
  double* score = scores.of(output);
  const double* values = renewed.leaf_values.data();
  const Threads threads = context_.threads.for_work(data_.n_rows());
  threads.run_blocks(data_.n_rows(), 4096, [&](auto begin, auto end, auto) {
    for (std::size_t row = begin; row < end; ++row) {
      score[row] += values[leaf_of_row.empty() ? 0 : leaf_of_row[row]];
    }
  });
  return std::move(renewed.tree);
}

}  // namespace silvic
