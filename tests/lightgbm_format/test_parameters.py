"""LightGBM's parameter dicts."""

import lightgbm
import numpy as np
import pytest
from support.data import numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor
from sklearn_silvic._formats.lightgbm import aliases

LIGHTGBM_PENALTIES = {
    **{"reg_lambda": 0, "min_child_weight": 1e-3},
    **{"cat_smooth": 10, "cat_l2": 10, "min_data_per_group": 100},
}


def changed(estimator):
    defaults = type(estimator)().get_params() | LIGHTGBM_PENALTIES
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
    params = {"boosting_type": "dart", "max_bin": 511, "typo": 0, "objective": "binary", "eta": 0.2}
    with pytest.raises(ValueError, match="does not support") as caught:
        SilvicRegressor.from_lightgbm_params(params)
    assert [key for key in params if f"{key}=" in str(caught.value)] == list(params)[:-1]
