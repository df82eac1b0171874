// The settings of tree growth. sklearn_silvic/_settings/parameters.py has the users' defaults and
// documentation, and passes each one by its name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "model/tree.hpp"
#include "numeric/params.hpp"

namespace silvic {

// Empty for "auto", which Penalties turns into a number.
using Amount = std::optional<double>;
using Count = std::optional<std::int64_t>;
using Columns = std::vector<std::size_t>;
using CountByColumn = std::map<std::size_t, std::size_t>;

// Python leaves a parameter at its value here if it is None or "auto".
#define SILVIC_TREE_PARAMS(PARAM)                                                        \
  PARAM(double, learning_rate, 1, value > 0)                                             \
  PARAM(std::int64_t, num_leaves, 2, value >= 2 && value <= Tree::kMaxLeaves)            \
  PARAM(std::int64_t, max_depth, -1, value == -1 || value > 0) /* -1 for no limit */     \
  PARAM(Count, min_child_samples, {}, value.value_or(0) >= 0)                            \
  PARAM(Amount, min_child_weight, {}, value.value_or(0) >= 0)                            \
  PARAM(double, min_split_gain, 0, value >= 0)                                           \
  PARAM(double, reg_alpha, 0, value >= 0)                                                \
  PARAM(Amount, reg_lambda, {}, value.value_or(0) >= 0)                                  \
  PARAM(Amount, max_delta_step, {}, value.value_or(0) >= 0) /* 0 for no limit */         \
  PARAM(double, path_smooth, 0, value >= 0)                                              \
  /* Whether a tree without a split outputs 0, and not its root's step */                \
  PARAM(bool, mutes_stumps, false, true)                                                 \
  PARAM(bool, vector_leaves, false, true)                                                \
  PARAM(bool, linear_tree, false, true)                                                  \
  PARAM(bool, bounds_linear_terms, false, true)                                          \
  PARAM(Amount, linear_lambda, {}, value.value_or(0) >= 0)                               \
  /* The table's columns that hold codes of levels, which linear leaves leave out */     \
  PARAM(Columns, coded_columns, {}, true)                                                \
  PARAM(bool, extra_trees, false, true)                                                  \
  PARAM(std::int64_t, extra_seed, 0, true)                                               \
  PARAM(double, subsample, 1, value > 0 && value <= 1)                                   \
  PARAM(std::int64_t, subsample_freq, 1, value >= 0) /* 0 for no row sampling */         \
  /* The shares of the rows whose y is 0 and 1, or empty. `subsample` is their mean */   \
  PARAM(std::vector<double>, subsample_by_class, {}, value.empty() || value.size() == 2) \
  PARAM(Amount, split_sample, {}, value.value_or(1) > 0 && value.value_or(1) <= 1)       \
  PARAM(double, colsample_bytree, 1, value > 0 && value <= 1)                            \
  PARAM(double, colsample_bynode, 1, value > 0 && value <= 1)                            \
  PARAM(Amount, cat_smooth, {}, value.value_or(0) >= 0)                                  \
  PARAM(Amount, cat_l2, {}, value.value_or(0) >= 0)                                      \
  PARAM(std::int64_t, max_cat_threshold, 32, value >= 1)                                 \
  /* For some of the table's columns, what takes its place */                            \
  PARAM(CountByColumn, level_set_limits, {}, true)                                       \
  PARAM(std::int64_t, max_cat_to_onehot, 1, value >= 1)                                  \
  PARAM(Count, min_data_per_group, {}, value.value_or(1) >= 1)                           \
  PARAM(bool, reads_unseen_missing_as_zero, false, true)                                 \
  /* -1, 0 or 1 for each column of the table, or empty */                                \
  PARAM(std::vector<int>, monotone_constraints, {}, true)                                \
  /* Groups of the table's columns, each ascending */                                    \
  PARAM(std::vector<Columns>, interaction_constraints, {}, true)                         \
  /* 0 to choose for each tree */                                                        \
  PARAM(int, gradient_bits, 0,                                                           \
        value == 0 || (value >= Precision::kMinBits && value <= Precision::kMaxBits))    \
  PARAM(std::uint64_t, seed, 0, true)

struct TreeParams {
  SILVIC_DECLARE_PARAMS(SILVIC_TREE_PARAMS)

  bool has_vector_leaves(std::size_t n_outputs) const { return vector_leaves && n_outputs > 1; }

  // The most that histograms kept for sibling subtraction may take. Never changes the model.
  std::size_t histogram_bytes = std::size_t{256} << 20;
};

}  // namespace silvic
