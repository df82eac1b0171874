"""LightGBM's parameter dicts as constructor arguments, and the reverse."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from sklearn.utils._param_validation import InvalidParameterError, validate_parameter_constraints

from sklearn_silvic._formats.lightgbm.given import by_main_name
from sklearn_silvic._formats.lightgbm.metrics import main_metric, scoring_of
from sklearn_silvic._inputs.columns import is_number
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings import aliases
from sklearn_silvic._settings.losses import Task
from sklearn_silvic._settings.parameters import DECLARED

# LightGBM's defaults for the parameters where ours differ. max_delta_step stays "auto": LightGBM
# estimates a leaf's rows from their Hessians, which happens to prevent most runaway steps, and our
# exact counts don't.
LIGHTGBM_DEFAULTS: dict[str, Any] = {
    "max_bin": 255,
    "min_data_in_bin": 3,
    "unseen_missing": "zero",
    "min_child_samples": 20,
    "min_child_weight": 1e-3,
    "reg_lambda": 0.0,
    "cat_smooth": 10.0,
    "cat_l2": 10.0,
    "max_cat_threshold": 32,
    "min_data_per_group": 100,
}
_ALPHA = {"quantile": "quantile", "huber": "huber_delta"}  # by objective
_DEFAULT_OBJECTIVES = {"regressor": "regression", "classifier": "binary", "ranker": "lambdarank"}
_OF_DART = ("drop_rate", "max_drop", "skip_drop", "uniform_drop", "xgboost_dart_mode")
_SCORE_SETTINGS = ("metric", "eval_at", "multi_error_top_k")


@dataclass
class Translation:
    """An estimator's arguments, and as `key=value` the settings that it cannot take."""

    arguments: dict[str, Any]
    refused: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # a fit makes sense without these


class _Given:
    """What the meaning of one setting depends on among the others."""

    def __init__(self, values: dict[str, Any], task: Task) -> None:
        self.values, self.task = values, task
        rounds, n_classes = values.get("early_stopping_round"), values.get("num_class", 1)
        self.stops_early = rounds is not None and not (isinstance(rounds, Integral) and rounds < 1)
        is_multiclass = task == "classifier" and n_classes not in (1, 2)
        default = "multiclass" if is_multiclass else _DEFAULT_OBJECTIVES[task]
        self.objective = values.get("objective", default)
        self.is_binary = self.objective in ("binary", "log_loss")

    @property
    def metrics(self) -> list[Any]:
        """Those that can stop the fit."""
        names = list(dict.fromkeys(map(main_metric, self.values.get("metric", [self.objective]))))
        return names[:1] if self.values.get("first_metric_only") else names


def _own_names(task: Task) -> dict[str, str]:
    """Map LightGBM's main names to ours."""
    names = (name for name in DECLARED[task] if name != "early_stopping")
    return {aliases.SHARED[name]: name for name in names if name in aliases.SHARED}


def _switch(value: Any) -> bool:
    return {0: False, 1: True}[value]


def _arguments(main: str, value: Any, given: _Given) -> dict[str, Any]:
    """Return what one setting becomes. Raise KeyError if there is no counterpart."""
    match main:
        case "objective":
            return {"objective": aliases.OBJECTIVES.get(value, value)}
        case "metric" if given.metrics == ["custom"] and not given.stops_early:
            return {}
        case "metric":
            stops = given.stops_early
            return {"scoring": scoring_of(value[0], given.objective, given.task, stops_early=stops)}
        case "eval_at" if given.metrics[0] != "ndcg" or set(value) == {10}:
            return {}
        case "eval_at" if len(set(value)) == 1:
            return {"ndcg_at": value[0]}
        case "multi_error_top_k" if given.metrics[0] != "multi_error" or value == 1:
            return {}
        case "alpha" if given.objective in _ALPHA:
            return {_ALPHA[given.objective]: value}
        case "alpha" | "num_class" | "first_metric_only":
            return {}
        case "early_stopping_round" if not given.stops_early:
            return {"early_stopping": False}
        case "is_unbalance" | "scale_pos_weight" if not given.is_binary:
            return {}
        case "is_unbalance" if not _switch(value):
            return {}
        case "is_unbalance" if given.values.get("scale_pos_weight", 1) == 1:
            if "class_weight" not in given.values:
                return {"class_weight": "balanced"}
        case "boosting" if value == "gbrt":
            return {}
        case _ if main in _OF_DART and given.values.get("boosting") != "dart":
            return {}
        case "max_depth" if value <= 0:
            return {"max_depth": None}
        case "max_delta_step" if value <= 0:
            return {}
        case "bagging_freq":
            return {"subsample_freq": max(value, 0)}
        case "extra_trees":
            return {"extra_trees": _switch(value)}
        case "linear_tree" if value != "bounded":
            return {"linear_tree": _switch(value)}
        case "seed" if isinstance(value, Integral):
            return {"random_state": int(value) % 2**32}
        case "categorical_feature" if isinstance(value, str) and value == "auto":
            return {}
    own = _own_names(given.task)
    if main not in own and main in aliases.MAIN_NAMES and value == aliases.NEUTRAL.get(main, 0):
        return {}
    return {own[main]: value}


def translate(params: Mapping[str, Any], task: Task) -> Translation:
    declared, found = DECLARED[task], by_main_name(params)
    given = _Given({main: value for main, (_, value) in found.items()}, task)
    # LightGBM's defaults, where they differ from ours.
    found.setdefault("alpha", ("alpha", 0.9))
    if given.values.get("linear_tree"):
        found.setdefault("linear_lambda", ("linear_lambda", 0.0))
    bagging = {"subsample_freq": 0} if "bagging_fraction" in found else {}
    result = Translation(LIGHTGBM_DEFAULTS | bagging)
    dispensable = aliases.DISPENSABLE + (() if given.stops_early else _SCORE_SETTINGS)
    for main, (key, value) in found.items():
        shown = f"{key}={params.get(key, value)!r}"
        try:
            new = _arguments(main, value, given)
            validate_parameter_constraints({name: declared[name].limits for name in new}, new, "")
        except (InvalidParameterError, LookupError, TypeError, ValueError):
            (result.left_out if main in dispensable else result.refused).append(shown)
        else:
            result.arguments |= new
            if main == "metric" and len(given.metrics) > 1:
                result.left_out.append(f"all but the first of {shown}")
    return result


def numerical_settings(model: FittedModel) -> dict[str, str]:
    """Return the plain numbers among the parameters, as LightGBM would list them."""
    left_out = ["early_stopping_round", "seed", "extra_seed"]
    left_out += [] if model.settings.linear_tree else ["linear_tree"]
    left_out += [] if model.settings.boosting_type == "dart" else _OF_DART
    values = {
        main: getattr(model.settings, name)
        for main, name in _own_names(model.settings.task).items()
        if main not in left_out
    }
    if model.lightgbm_objective in _ALPHA:
        values["alpha"] = getattr(model.settings, _ALPHA[model.lightgbm_objective])
    return {
        main: repr(float(value)).removesuffix(".0")
        for main, value in values.items()
        if is_number(value)
    }
