"""LightGBM's parameters, sorted by what becomes of them here. A line starts with the main name."""


def _table(lines: str) -> dict[str, str]:
    """Map every spelling to the main name."""
    return {name: line.split()[0] for line in lines.strip().splitlines() for name in line.split()}


# Our name for each of these is one of its spellings.
SHARED = _table("""
num_iterations n_estimators max_iter n_iter nrounds num_boost_round num_iteration num_round
num_iterations num_rounds num_tree num_trees
learning_rate eta shrinkage_rate
num_leaves max_leaf max_leaf_nodes max_leaves num_leaf
max_depth
min_data_in_leaf min_child_samples min_data min_data_per_leaf min_samples_leaf
min_sum_hessian_in_leaf min_child_weight min_hessian min_sum_hessian min_sum_hessian_per_leaf
min_gain_to_split min_split_gain
lambda_l1 reg_alpha l1_regularization
lambda_l2 reg_lambda l2_regularization lambda
max_delta_step max_leaf_output max_tree_output
extra_trees extra_tree
extra_seed
path_smooth
linear_tree linear_trees
linear_lambda
bagging_fraction subsample bagging sub_row
bagging_freq subsample_freq
feature_fraction colsample_bytree sub_feature
feature_fraction_bynode colsample_bynode sub_feature_bynode
max_bin max_bins
min_data_in_bin
bin_construct_sample_cnt subsample_for_bin
cat_smooth
cat_l2
max_cat_threshold
max_cat_to_onehot
min_data_per_group
scale_pos_weight
tweedie_variance_power
seed random_state random_seed
early_stopping_round n_iter_no_change early_stopping early_stopping_rounds
categorical_feature categorical_features cat_column cat_feature categorical_column
monotone_constraints mc monotone_constraint monotonic_cst
interaction_constraints
label_gain
class_weight
importance_type
boosting boost boosting_type
drop_rate rate_drop
max_drop
skip_drop
""")

# These carry over in another form.
TRANSLATED = _table("""
objective app application loss objective_type
metric metric_types metrics
alpha
is_unbalance unbalance unbalanced_sets
num_class num_classes
first_metric_only
multi_error_top_k
eval_at map_at map_eval_at ndcg_at ndcg_eval_at
""")

# Our estimators lack these, and behave as LightGBM does if they are empty or as in NEUTRAL.
LACKING = _table("""
uniform_drop
xgboost_dart_mode
data_sample_strategy
pos_bagging_fraction pos_bagging pos_sub_row pos_subsample
neg_bagging_fraction neg_bagging neg_sub_row neg_subsample
bagging_by_query
monotone_constraints_method mc_method monotone_constraining_method
monotone_penalty mc_penalty monotone_splits_penalty ms_penalty
feature_contri fc feature_contrib feature_penalty fp
forcedsplits_filename forced_splits forced_splits_file forced_splits_filename fs
forcedbins_filename
max_bin_by_feature
cegb_penalty_split
cegb_penalty_feature_lazy
cegb_penalty_feature_coupled
ignore_column blacklist ignore_feature
use_missing
zero_as_missing
sigmoid
boost_from_average
reg_sqrt
poisson_max_delta_step
early_stopping_min_delta
lambdarank_norm
lambdarank_truncation_level
lambdarank_position_bias_regularization
use_quantized_grad
weight_column weight
input_model model_in model_input
""")
MAIN_NAMES = SHARED | TRANSLATED | LACKING

# A fit makes sense without these, so lacking them is a warning and no error.
DISPENSABLE = ("use_quantized_grad", "weight_column", "input_model")

NEUTRAL: dict[str, object] = {
    "data_sample_strategy": "bagging",
    "monotone_constraints_method": "basic",
    "poisson_max_delta_step": 0.7,
    "lambdarank_truncation_level": 30,
    "tweedie_variance_power": 1.5,
    **dict.fromkeys(["ignore_column", "weight_column", "feature_contri", "label_gain"]),
    **dict.fromkeys(["pos_bagging_fraction", "neg_bagging_fraction", "scale_pos_weight"], 1),
    **dict.fromkeys(["use_missing", "sigmoid", "boost_from_average", "lambdarank_norm"], 1),
}

_DROPPED = """
num_threads n_jobs nthread nthreads num_thread verbosity verbose silent deterministic
device_type device gpu_device_id gpu_device_id_list gpu_platform_id gpu_use_dp num_gpu
force_col_wise force_row_wise histogram_pool_size hist_pool_size feature_pre_filter
enable_bundle bundle is_enable_bundle is_enable_sparse enable_sparse is_sparse sparse
num_grad_quant_bins quant_train_renew_leaf stochastic_rounding
tree_learner tree tree_learner_type tree_type top_k topk pre_partition is_pre_partition
num_machines num_machine machines nodes workers time_out local_listen_port local_port port
machine_list_filename machine_list machine_list_file mlist
bagging_seed bagging_fraction_seed data_random_seed data_seed drop_seed feature_fraction_seed
objective_seed

top_rate other_rate fair_c cegb_tradeoff refit_decay_rate

metric_freq output_freq auc_mu_weights
is_provide_training_metric is_training_metric train_metric training_metric

task task_type config config_file data data_filename train train_data train_data_file
valid test test_data test_data_file valid_data valid_data_file valid_filenames
header has_header label_column label precise_float_parser parser_config_file
group_column group group_id query query_column query_id
two_round two_round_loading use_two_round_loading save_binary is_save_binary is_save_binary_file
output_model model_out model_output snapshot_freq save_period
saved_feature_importance_type convert_model convert_model_file convert_model_language
output_result name_pred pred_name predict_name predict_result prediction_name prediction_result
start_iteration_predict num_iteration_predict predict_disable_shape_check
predict_raw_score is_predict_raw_score predict_rawscore raw_score
predict_leaf_index is_predict_leaf_index leaf_index predict_contrib contrib is_predict_contrib
pred_early_stop pred_early_stop_freq pred_early_stop_margin
"""
# By paragraph: how a fit is run, details of what is lacking, reporting, and files.
DROPPED = frozenset(_DROPPED.split())

# The spellings of values. Those of a regressor's objective are in its table of losses.
OBJECTIVES = _table("""
multiclass softmax
multiclassova multiclass_ova ova ovr
cross_entropy xentropy
cross_entropy_lambda xentlambda
rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart
mape mean_absolute_percentage_error
""")

METRICS = _table("""
l1 mae mean_absolute_error regression_l1
l2 mse mean_squared_error regression regression_l2
rmse l2_root root_mean_squared_error
mape mean_absolute_percentage_error
binary_logloss binary
multi_logloss multiclass softmax multiclassova multiclass_ova ova ovr
cross_entropy xentropy
kullback_leibler kldiv
cross_entropy_lambda xentlambda
map mean_average_precision
ndcg lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart
custom none null na
""")
