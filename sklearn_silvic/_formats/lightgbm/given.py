"""A parameter dict as LightGBM reads it: which spelling counts, and what its text means."""

import json
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from sklearn_silvic._settings.aliases import DROPPED, MAIN_NAMES

_LISTS = ("categorical_feature", "monotone_constraints", "eval_at", "metric", "label_gain")
_CASELESS = ("objective", "metric", "boosting", "data_sample_strategy")
_SWITCHES = {"true": True, "+": True, "false": False, "-": False}


def _scalar(main: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip().strip("'\"")
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _SWITCHES.get(text.lower(), text.lower() if main in _CASELESS else text)


def parse(main: str, value: Any) -> Any:
    """LightGBM takes any value as text too, and a single item for a list."""
    if main == "interaction_constraints" and isinstance(value, str):
        with suppress(RecursionError, ValueError):
            return json.loads(f"[{value}]")
    if main not in _LISTS:
        return _scalar(main, value)
    if isinstance(value, str):
        if value.startswith("name:"):
            return value.removeprefix("name:").split(",")
        items = [_scalar(main, item) for item in value.strip("'\"").split(",") if item]
        return (
            items if main == "metric" or all(isinstance(i, int | float) for i in items) else value
        )
    if isinstance(value, Integral):
        return [value]
    if main != "categorical_feature" and isinstance(value, list | tuple | set | np.ndarray):
        return [_scalar(main, item) for item in value]
    return value


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple | set) and not value)


def by_main_name(params: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """Return the key that counts for each setting, and its value.

    Of several spellings the main one counts, then the shortest. But LightGBM's estimators, whose
    `get_params` alone has `importance_type`, let any other overrule two of their arguments.
    """
    weakest = ("n_estimators", "objective") if "importance_type" in params else ()
    found: dict[str, tuple[str, Any]] = {}
    for key in sorted(params, key=lambda k: (k in weakest, MAIN_NAMES.get(k) != k, len(k), k)):
        main = MAIN_NAMES.get(key, key)
        if key not in DROPPED and not _is_empty(params[key]):
            found.setdefault(main, (key, parse(main, params[key])))
    return found
