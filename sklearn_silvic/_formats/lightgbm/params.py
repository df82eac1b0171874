"""LightGBM's parameter dicts as constructor arguments, and the reverse."""

import json
from collections.abc import Mapping
from typing import Any

from sklearn.utils._param_validation import InvalidParameterError, validate_parameter_constraints

from sklearn_silvic._formats.lightgbm.aliases import DROPPED, LACKING, NEUTRAL, SHARED, TRANSLATED
from sklearn_silvic._inputs.columns import is_number
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import Task
from sklearn_silvic._settings.parameters import DECLARED

_MAIN_NAMES = SHARED | TRANSLATED | LACKING
_LISTS = ("categorical_feature", "monotone_constraints", "interaction_constraints")
# LightGBM's values of what is "auto" here. Its 0 for max_delta_step doesn't carry over: its
# estimates of a leaf's rows hold back most runaway steps, and our exact counts don't.
FIXED_PENALTIES: dict[str, Any] = {
    "min_child_weight": 1e-3,
    "reg_lambda": 0.0,
    "cat_smooth": 10.0,
    "cat_l2": 10.0,
    "min_data_per_group": 100,
}
_ALPHA = {"quantile": "quantile", "huber": "huber_delta"}  # by objective
_SCORERS = {
    "auc": "roc_auc",
    "average_precision": "average_precision",
    **dict.fromkeys(["binary_error", "multi_error"], "accuracy"),
    **dict.fromkeys(["binary_logloss", "multi_logloss", "binary", "multiclass", "ndcg"], "loss"),
    **dict.fromkeys(["l1", "mae", "mean_absolute_error"], "neg_mean_absolute_error"),
    **dict.fromkeys(["l2", "mse", "mean_squared_error"], "neg_mean_squared_error"),
    **dict.fromkeys(["rmse", "l2_root", "root_mean_squared_error"], "neg_root_mean_squared_error"),
}


def _parse(name: str, value: Any) -> Any:
    """LightGBM takes any value as text too."""
    if not isinstance(value, str):
        return value
    if name == "categorical_feature" and value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    try:
        return json.loads(f"[{value}]" if name in _LISTS else value.lower())
    except (RecursionError, ValueError):
        return value


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple) and not value)


def _by_main_name(params: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """Of several spellings the main one counts, then the shortest, as in LightGBM."""
    found: dict[str, tuple[str, Any]] = {}
    for key in sorted(params, key=lambda key: (_MAIN_NAMES.get(key) != key, len(key), key)):
        main = _MAIN_NAMES.get(key, key)
        if key not in DROPPED and not _is_empty(params[key]):
            found.setdefault(main, (key, _parse(main, params[key])))
    return found


def _own_names(task: Task) -> dict[str, str]:
    """Map LightGBM's main names to ours."""
    shared = (name for name in DECLARED[task] if name in SHARED and name != "early_stopping")
    return {SHARED[name]: name for name in shared}


def _arguments(main: str, value: Any, given: dict[str, Any], own: dict[str, str]) -> dict[str, Any]:
    """Return what one setting becomes. Raise KeyError if there is no counterpart."""
    stops_early = given.get("early_stopping_round", 0) not in (0, -1)
    match main:
        case "objective":
            return {"objective": "multiclass" if value == "softmax" else value}
        case "metric" if stops_early:
            names = value.split(",") if isinstance(value, str) else list(value)
            return {"scoring": "loss" if names[0] == given.get("objective") else _SCORERS[names[0]]}
        case "alpha" if given.get("objective") in _ALPHA:
            return {_ALPHA[given["objective"]]: value}
        case "metric" | "alpha":
            return {}
        case "early_stopping_round" if not stops_early:
            return {}
        case "is_unbalance":
            return {"class_weight": "balanced"} if value else {}
        case "max_depth" if value <= 0:
            return {"max_depth": None}
        case "max_delta_step" if value <= 0:
            return {}
        case "bagging_freq":
            return {"subsample_freq": max(value, 0)}
        case "extra_trees":
            return {"extra_trees": bool(value)}
        case "seed" if isinstance(value, int):
            return {"random_state": value % 2**32}
        case "categorical_feature" if isinstance(value, str) and value == "auto":
            return {}
    if main not in own and main in _MAIN_NAMES and value == NEUTRAL.get(main, 0):
        return {}
    return {own[main]: value}


def translate(params: Mapping[str, Any], task: Task) -> tuple[dict[str, Any], list[str]]:
    """Return an estimator's arguments, and the settings that it cannot take."""
    declared, own = DECLARED[task], _own_names(task)
    found = _by_main_name(params)
    given = {main: value for main, (_, value) in found.items()}
    # LightGBM's defaults, where they differ from ours.
    found.setdefault("alpha", ("alpha", 0.9))
    arguments = FIXED_PENALTIES | ({"subsample_freq": 0} if "bagging_fraction" in given else {})
    refused = []
    for main, (key, value) in found.items():
        try:
            new = _arguments(main, value, given, own)
            validate_parameter_constraints({name: declared[name].limits for name in new}, new, "")
        except (InvalidParameterError, LookupError, TypeError, ValueError):
            refused.append(f"{key}={params.get(key, value)!r}")
        else:
            arguments |= new
    return arguments, refused


def numerical_settings(model: FittedModel) -> dict[str, str]:
    """Return the plain numbers among the parameters, as LightGBM would list them."""
    left_out = ("early_stopping_round", "seed", "extra_seed")
    values = {
        main: getattr(model.settings, name)
        for main, name in _own_names(model.settings.task).items()
        if main not in left_out
    }
    if model.loss in _ALPHA:
        values["alpha"] = getattr(model.settings, _ALPHA[model.loss])
    return {
        main: repr(float(value)).removesuffix(".0")
        for main, value in values.items()
        if is_number(value)
    }
