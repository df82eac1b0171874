"""The parameters that all estimators share: what they accept, and how they reach the core."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer_names
from sklearn.utils._param_validation import Interval, Options, StrOptions

from sklearn_silvic import _core
from sklearn_silvic._fitting.constraints import interaction_groups, monotone_directions


def _integers(least: int, most: int = 2**31 - 1) -> Any:
    return Interval(Integral, least, most, closed="both")


_NON_NEGATIVE = [Interval(Real, 0, None, closed="left")]
_AUTO = StrOptions({"auto"})
_SHARE = [Interval(Real, 0, 1, closed="right")]

# Each of these is a field of the core's TreeParams.
_TREE_CONSTRAINTS: dict[str, list[Any]] = {
    "learning_rate": [Interval(Real, 0, None, closed="neither")],
    "num_leaves": [_integers(2, _core.MAX_LEAVES)],
    "max_depth": [_integers(1), Options(Integral, {-1}), None],
    "min_child_samples": [_integers(0)],
    "min_child_weight": [_AUTO, *_NON_NEGATIVE],
    "min_split_gain": _NON_NEGATIVE,
    "reg_alpha": _NON_NEGATIVE,
    "reg_lambda": [_AUTO, *_NON_NEGATIVE],
    "max_delta_step": [_AUTO, *_NON_NEGATIVE],
    "extra_trees": ["boolean"],
    "extra_seed": [_integers(-(2**63), 2**63 - 1)],
    "path_smooth": _NON_NEGATIVE,
    "subsample": _SHARE,
    "subsample_freq": [_integers(0)],
    "colsample_bytree": _SHARE,
    "colsample_bynode": _SHARE,
    "cat_smooth": [_AUTO, *_NON_NEGATIVE],
    "cat_l2": [_AUTO, *_NON_NEGATIVE],
    "max_cat_threshold": [_integers(1)],
    "max_cat_to_onehot": [_integers(1)],
    "min_data_per_group": [_AUTO, _integers(1)],
    "gradient_bits": [_AUTO, _integers(2, 24)],
}

CONSTRAINTS: dict[str, list[Any]] = {
    **_TREE_CONSTRAINTS,
    "n_estimators": [_integers(1)],
    "max_bin": [_integers(2, 255)],
    "min_data_in_bin": [_integers(1)],
    "subsample_for_bin": [_integers(1)],
    "categorical_features": [StrOptions({"from_dtype"}), "array-like", None],
    "monotone_constraints": [dict, "array-like", None],
    "interaction_constraints": [list, tuple, np.ndarray, None],
    "early_stopping": [_AUTO, "boolean"],
    "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
    "n_iter_no_change": [_integers(1)],
    "tol": _NON_NEGATIVE,
    "scoring": [StrOptions({"loss", *get_scorer_names()}), callable, None],
    "warm_start": ["boolean"],
    "importance_type": [StrOptions({"gain", "split"})],
    "device": [StrOptions({"auto", "cpu", "metal"})],
    "n_jobs": [_integers(1), _integers(-(2**31), -1), None],
    "verbose": [_integers(-(2**31))],
    "random_state": ["random_state"],
}


def tree_params(estimator: BaseEstimator, seed: int) -> _core.TreeParams:
    values = {name: getattr(estimator, name) for name in _TREE_CONSTRAINTS}
    # The core takes 0 for "no limit" and for "choose".
    if values["max_depth"] in (None, -1):
        values["max_depth"] = 0
    if values["gradient_bits"] == "auto":
        values["gradient_bits"] = 0
    values["monotone_constraints"] = monotone_directions(estimator)
    values["interaction_constraints"] = interaction_groups(estimator)
    params = _core.TreeParams()
    for name, value in values.items():
        setattr(params, name, None if isinstance(value, str) else value)  # "auto"
    params.seed = seed
    return params
