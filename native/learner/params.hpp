// The settings of tree growth. The estimators document them and hold their defaults.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace silvic {

// An empty value is "auto", which Penalties turns into a number.
struct TreeParams {
  double learning_rate = 1;
  std::int64_t num_leaves = 2;
  std::int64_t max_depth = 0;  // 0 for no limit
  std::int64_t min_child_samples = 1;
  std::optional<double> min_child_weight;
  double min_split_gain = 0;

  double reg_alpha = 0;
  std::optional<double> reg_lambda;
  std::optional<double> max_delta_step;  // 0 for no limit
  double path_smooth = 0;
  bool extra_trees = false;
  std::int64_t extra_seed = 0;

  double subsample = 1;
  std::int64_t subsample_freq = 1;  // 0 for no row sampling
  double colsample_bytree = 1;
  double colsample_bynode = 1;

  std::optional<double> cat_smooth;
  std::optional<double> cat_l2;
  std::int64_t max_cat_threshold = 1;
  std::int64_t max_cat_to_onehot = 1;
  std::optional<std::int64_t> min_data_per_group;

  // By column of the table. Empty for none.
  std::vector<int> monotone_constraints;                          // -1, 0 or 1
  std::vector<std::vector<std::size_t>> interaction_constraints;  // groups, each ascending

  int gradient_bits = 0;  // 0 to choose for each tree
  std::uint64_t seed = 0;

  // The most that histograms kept for sibling subtraction may take. Never changes the model.
  std::size_t histogram_bytes = std::size_t{256} << 20;
};

}  // namespace silvic
