"""LightGBM's parameter dicts."""

import itertools
import re

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import check_scoring
from support.data import classes, numerical

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, from_lightgbm
from sklearn_silvic._settings import aliases

LIGHTGBM_DEFAULTS = {
    **{"reg_lambda": 0, "min_child_weight": 1e-3},
    **{"cat_smooth": 10, "cat_l2": 10, "min_data_per_group": 100, "max_cat_threshold": 32},
    **{"min_child_samples": 20, "max_bin": 255, "min_data_in_bin": 3, "unseen_missing": "zero"},
}


def changed(estimator):
    defaults = type(estimator)().get_params() | LIGHTGBM_DEFAULTS
    return {name: v for name, v in estimator.get_params().items() if v != defaults[name]}


def test_every_spelling_that_lightgbm_knows_is_sorted_under_its_main_name():
    ours = aliases.SHARED | aliases.TRANSLATED | aliases.LACKING
    for main, names in lightgbm.basic._ConfigAliases._get_all_param_aliases().items():
        assert aliases.DROPPED.issuperset(names) or {ours.get(name) for name in names} == {main}


def test_tuned_settings_give_lightgbms_model():
    X, y = numerical(2000)
    params = {
        **{"application": "l2", "eta": 0.3, "num_round": 5, "max_leaf": 9, "min_data": "40"},
        **{"lambda": 3, "l1_regularization": 0.5, "max_depth": 0, "bagging_fraction": 0.5},
        **{"nthread": 1, "verbose": -1, "force_row_wise": True, "metric": "mape"},
    }
    theirs = lightgbm.train(params, lightgbm.Dataset(X, y)).predict(X)
    ours = SilvicRegressor.from_lightgbm_params(params).fit(X, y).predict(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"subsample": 0.5}, {"subsample": 0.5, "subsample_freq": 0}),
        ({"bagging": 0.5, "bagging_freq": 3}, {"subsample": 0.5, "subsample_freq": 3}),
        ({"reg_lambda": 0, "lambda_l2": 2}, {"reg_lambda": 2}),
        ({}, {}),
        ({"max_delta_step": 0}, {}),
        ({"max_leaf_output": 2}, {"max_delta_step": 2}),
        ({"extra_tree": "true", "seed": 7}, {"extra_trees": True, "random_state": 7}),
        ({"is_unbalance": True, "boosting": "gbdt"}, {"class_weight": "balanced"}),
        ({"early_stopping": 9, "metric": ["auc"]}, {"n_iter_no_change": 9, "scoring": "roc_auc"}),
        ({"categorical_feature": "1,3"}, {"categorical_features": [1, 3]}),
        ({"cat_column": "name:a,b"}, {"categorical_features": ["a", "b"]}),
        (lightgbm.LGBMClassifier().get_params(), {"subsample_freq": 0, "importance_type": "split"}),
    ],
)
def test_settings_keep_their_meaning(params, expected):
    assert changed(SilvicClassifier.from_lightgbm_params(params)) == expected


def test_all_that_is_unsupported_is_listed_at_once():
    params = {
        "boosting_type": "rf",
        "max_bin": 70_000,
        "typo": 0,
        "objective": "binary",
        "eta": 0.2,
    }
    with pytest.raises(ValueError, match="does not support") as caught:
        SilvicRegressor.from_lightgbm_params(params)
    assert [key for key in params if f"{key}=" in str(caught.value)] == list(params)[:-1]


X, Y = numerical(300)
QUIET = {"verbose": -1, "num_threads": 1}


def as_lightgbm_reads(params):
    """Return the settings that LightGBM lists in a model that it trained with `params`."""
    booster = lightgbm.train(params | QUIET, lightgbm.Dataset(X, Y > 0), 1)
    return dict(re.findall(r"(?m)^\[(\w+): (.+)\]$", booster.model_to_string()))


@pytest.mark.parametrize(
    "params",
    [
        {"extra_trees": "-", "use_missing": "+", "linear_tree": "FALSE", "zero_as_missing": "-"},
        {"extra_trees": "+", "eta": ".5", "num_leaves": "+7", "lambda": "2.", "max_depth": "03"},
        {"objective": "Quantile", "alpha": "'0.25'", "boosting": "GBRT", "metric": "MAE"},
        {"objective": "HUBER", "mc": ",".join(["+1"] + ["0"] * (X.shape[1] - 1))},
        {"is_unbalance": True, "scale_pos_weight": 3, "eval_at": [3], "seed": np.int64(-1)},
        {"min_child_samples": 9, "min_data": 5, "sub_feature": 0.5, "colsample_bytree": 0.7},
    ],
    ids=lambda params: next(iter(params)),
)
def test_values_are_read_as_lightgbm_reads_them(params):
    listed, ours = as_lightgbm_reads(params), SilvicRegressor.from_lightgbm_params(params)
    for main, name in {
        **{"extra_trees": "extra_trees", "learning_rate": "learning_rate"},
        **{"num_leaves": "num_leaves", "lambda_l2": "reg_lambda"},
        **{"min_data_in_leaf": "min_child_samples", "feature_fraction": "colsample_bytree"},
    }.items():
        assert getattr(ours, name) == float(listed[main])
    assert (ours.max_depth or -1) == int(listed["max_depth"])
    assert ours.objective == listed["objective"] or "objective" not in params
    assert ours.quantile == float(listed["alpha"]) or "alpha" not in params
    directions = ",".join(map(str, ours.monotone_constraints or []))
    assert directions == listed.get("monotone_constraints", "")


@pytest.mark.filterwarnings("ignore:Found ")
def test_the_alias_that_wins_in_lightgbm_wins():
    names = ["n_estimators", "num_boost_round", "num_iteration", "nrounds", "num_iterations"]
    for first, second in itertools.combinations(names, 2):
        params = {first: 2, second: 3} | QUIET
        trained = lightgbm.train(params, lightgbm.Dataset(X, Y))
        assert SilvicRegressor.from_lightgbm_params(params).n_estimators == trained.num_trees()
        theirs = lightgbm.LGBMRegressor(**params, objective="l2", loss="huber")
        ours = SilvicRegressor.from_lightgbm_params(theirs.get_params())
        theirs.fit(X, Y)
        assert (ours.n_estimators, ours.objective) == (theirs.n_iter_, theirs.objective_)


@pytest.mark.parametrize("setting", [{"is_unbalance": "+"}, {"scale_pos_weight": 4}])
@pytest.mark.parametrize("objective", ["Binary", "multiclass", "softmax"])
def test_classes_are_weighed_only_where_lightgbm_weighs_them(objective, setting):
    plain = {"objective": objective, "num_class": 1 if objective == "Binary" else 3, "nrounds": 2}
    y = classes(Y, 3) == 0 if objective == "Binary" else classes(Y, 3)
    both = (plain | QUIET, plain | QUIET | setting)
    theirs = [lightgbm.train(params, lightgbm.Dataset(X, y)).predict(X) for params in both]
    ours = [SilvicClassifier.from_lightgbm_params(p).fit(X, y).predict_proba(X) for p in both]
    assert np.array_equal(*ours) == np.array_equal(*theirs)


@pytest.mark.parametrize(
    ("objective", "metric"),
    [
        *(("binary", name) for name in ["AUC", "average_precision", "binary_error", "l2", "rmse"]),
        *(
            ("tweedie", name)
            for name in ["regression", "MAE", "l2_root", "mape", "poisson", "gamma"]
        ),
        ("multiclass", "multi_error"),
    ],
)
def test_the_score_follows_lightgbms_metric(objective, metric):
    n_classes = {"binary": 2, "multiclass": 3}.get(objective)
    y = classes(Y, n_classes) if n_classes else np.exp(Y / 4)
    params = {"objective": objective, "metric": metric, "num_class": 3 if n_classes == 3 else 1}
    kind = SilvicClassifier if n_classes else SilvicRegressor
    data, history = lightgbm.Dataset(X, y), {}
    record = [lightgbm.record_evaluation(history)]
    booster = lightgbm.train(params | QUIET, data, 6, valid_sets=[data], callbacks=record)
    (theirs,) = history["training"].values()
    scorer = check_scoring(kind(), kind.from_lightgbm_params(params).scoring)
    stages = (lightgbm.Booster(model_str=booster.model_to_string(n)) for n in range(1, 7))
    ours = [scorer(from_lightgbm(stage), X, y) for stage in stages]
    # The two may differ by a constant and a factor, and Brier's score is the square of the RMSE.
    theirs = np.array(theirs) ** (2 if (objective, metric) == ("binary", "rmse") else 1)
    sign = 1 if metric in ("AUC", "average_precision") else -1
    assert np.corrcoef(ours, theirs)[0, 1] == pytest.approx(sign, abs=1e-7)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (SilvicRanker, {"metric": "ndcg", "ndcg_eval_at": [3, 5]}),
        (SilvicRanker, {"eval_at": "1,10"}),
        (SilvicRanker, {"metric": "map"}),
        (SilvicRegressor, {"metric": "auc"}),
        (SilvicRegressor, {"metric": "binary_logloss"}),
        (SilvicRegressor, {"objective": "l1", "metric": "quantile"}),
        (SilvicClassifier, {"metric": "l1"}),
        (SilvicClassifier, {"metric": "multi_error", "multi_error_top_k": 2}),
    ],
)
def test_a_score_that_we_lack_warns_and_is_refused_for_early_stopping(kind, params):
    with pytest.warns(UserWarning, match=f"{list(params)[-1]}="):
        kind.from_lightgbm_params(params)
    with pytest.raises(ValueError, match=f"{list(params)[-1]}="):
        kind.from_lightgbm_params(params | {"early_stopping_round": 5})


@pytest.mark.parametrize(
    "params", [{"metric": "auc,binary_error"}, {"use_quantized_grad": True}, {"weight": 0}]
)
def test_what_is_left_out_is_named(params):
    with pytest.warns(UserWarning, match=f"{next(iter(params))}="):
        SilvicClassifier.from_lightgbm_params(params)


@pytest.mark.parametrize(
    ("kind", "params", "expected"),
    [
        (SilvicRanker, {"metric": "NDCG", "eval_at": 10, "early_stopping": 50}, {}),
        (SilvicRegressor, {"objective": "l1", "metric": "mae"}, {"objective": "l1"}),
        (SilvicRegressor, {"metric": "None", "early_stopping": -2}, {"early_stopping": False}),
        (SilvicRegressor, {"cat_column": 0}, {"categorical_features": [0]}),
        (SilvicClassifier, {"is_unbalance": "-", "use_quantized_grad": "false"}, {}),
        (SilvicClassifier, {"is_unbalance": True, "num_class": 3}, {}),
        (SilvicClassifier, {"metric": "auc,l1", "first_metric_only": "+"}, {"scoring": "roc_auc"}),
    ],
)
def test_what_carries_over_whole_does_so_quietly(kind, params, expected):
    assert changed(kind.from_lightgbm_params(params)) == expected


@pytest.mark.parametrize(
    "params",
    [
        {"extra_trees": "no"},
        {"ignore_column": 0},
        {"is_unbalance": True, "scale_pos_weight": 2},
        {"is_unbalance": True, "class_weight": {0: 1, 1: 2}},
    ],
)
def test_what_would_be_misread_is_refused(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))}="):
        SilvicClassifier.from_lightgbm_params(params)


def test_a_rankers_gains_and_cut_off_carry_over():
    model = SilvicRanker.from_lightgbm_params({"label_gain": "0,1,2.5", "ndcg_eval_at": 5})
    assert (model.label_gain, model.ndcg_at) == ([0, 1, 2.5], 5)
