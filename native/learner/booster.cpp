#include "learner/booster.hpp"

#include <algorithm>
#include <utility>

#include "learner/grower.hpp"
#include "learner/renewal.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

// The estimators check parameters for users. This is what the core needs to stay within bounds.
TreeParams checked(const TreeParams& params, std::size_t n_columns) {
  require(params.num_leaves >= 2 && params.num_leaves <= Tree::kMaxLeaves,
          "num_leaves must be from 2 to 131,072");
  require(params.gradient_bits == 0 || (params.gradient_bits >= Precision::kMinBits &&
                                        params.gradient_bits <= Precision::kMaxBits),
          "gradient_bits must be from 2 to 24");
  require(params.max_cat_threshold >= 1, "max_cat_threshold must be positive");
  for (const double share : {params.subsample, params.colsample_bytree, params.colsample_bynode}) {
    require(share > 0 && share <= 1, "sampling shares must be above 0 and at most 1");
  }
  for (const double value :
       {params.min_child_weight, params.min_split_gain, params.reg_alpha, params.reg_lambda,
        params.max_delta_step, params.path_smooth, params.cat_smooth, params.cat_l2}) {
    require(value >= 0, "limits and penalties must not be negative");
  }
  require(params.monotone_constraints.empty() || params.monotone_constraints.size() == n_columns,
          "monotone_constraints needs one entry a column");
  return params;
}

}  // namespace

Booster::Booster(const Dataset& data, Objective& objective, const TreeParams& params,
                 std::unique_ptr<Backend> backend, const Context& context)
    : data_(data),
      objective_(objective),
      params_(checked(params, data.n_columns())),
      backend_(std::move(backend)),
      context_(context),
      gradients_(data, objective, context),
      bag_(data, params_, context.threads),
      cache_(data.layout(), gradients_.has_unit_hessian(), params.histogram_bytes) {
  require(objective.n_rows() == data.n_rows(), "the targets and the data differ in length");
  if (objective.refit(0)) residuals_ = std::make_unique<NodeResiduals>(objective, context);
}

Model Booster::grow(std::int64_t iteration, const Scores& scores) {
  require(iteration >= 0, "the iteration must not be negative");
  objective_.check(scores);
  objective_.start_iteration(scores, context_.threads);
  Model step(data_.n_columns(), objective_.link(), std::vector<double>(objective_.n_outputs()));
  for (std::size_t output = 0; output < objective_.n_outputs(); ++output) {
    step.trees.push_back(std::make_shared<Tree>(grow_tree(iteration, output, scores)));
  }
  return step;
}

Tree Booster::grow_tree(std::int64_t iteration, std::size_t output, const Scores& scores) {
  const auto draws = [&](Purpose purpose) {
    return Draws(params_.seed, purpose).of(iteration).of(output);
  };
  const Layout& layout = data_.layout();
  gradients_.compute(output, scores);
  const Quantization quantization = gradients_.choose_quantization(params_.gradient_bits);

  // With nothing to split on, the tree is a root over all rows.
  GrownTree grown{{}, {data_.n_global_rows()}, {0}};
  std::span<const LeafId> leaf_of_row;
  std::span<const std::uint8_t> in_bag;
  if (!layout.features.empty()) {
    gradients_.round(quantization, draws(Purpose::rounding), backend_->gradients());
    in_bag = bag_.at(iteration);
    const auto features =
        tree_features(draws(Purpose::tree_features), layout, params_.colsample_bytree);
    const TreeSetup setup{quantization.precision, features, in_bag};
    grown = Grower(layout, params_, setup, quantization.scales, *backend_, cache_, context_)
                .grow(draws(Purpose::node));
    leaf_of_row = backend_->finish_tree();
  }

  const LeafSums sums = gradients_.sum_by_leaf(leaf_of_row, grown.node_of_leaf.size(), in_bag);
  if (residuals_) residuals_->collect(grown, {leaf_of_row, in_bag}, output, scores);
  RenewedTree renewed = renew(grown, sums, residuals_.get(), layout, params_, quantization.scales);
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
