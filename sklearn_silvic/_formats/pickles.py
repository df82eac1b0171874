"""An estimator's attributes as the state of a pickle, and back. See docs/persistence.md.

The state holds plain values in place of our objects, so that it names no private class.
"""

import json
import zlib
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas

from sklearn_silvic import _core
from sklearn_silvic._inputs.derived.kinds import from_stored, to_stored
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History, Series
from sklearn_silvic._settings.losses import Task
from sklearn_silvic._settings.scorings import TRAINING, VALIDATION, Scoring, name_scorings
from sklearn_silvic._settings.settings import Settings

FORMAT = 3

State = dict[str, Any]
# What decides a prediction, apart from the trees.
_CHECKED = (
    "_levels",
    "_origin",
    "classes_",
    "feature_names_in_",
    "is_categorical_",
    "_times",
    "_labels",
    "_pairs",
)
_CHECKED_FROM_FORMAT_3 = (
    "_offset_column",
    "_needs_init_score",
    "_derived",
    "_spelled",
    "_baseline",
    "_widening",
)


def to_state(attributes: State, model: FittedModel | None) -> State:
    state = attributes | {"_format": FORMAT}
    if model is not None:
        levels = model.schema.levels
        state |= {
            "_model": model.trees.to_bytes(),
            "_levels": {j: (own.values, own.source, own.listed) for j, own in levels.items()},
            "_times": model.schema.times,
            "_labels": model.schema.other_labels,
            "_derived": to_stored(model.schema.derived),
            "_spelled": sorted(model.schema.spelled),
            "_offset_column": model.schema.offset_column,
            "_needs_init_score": model.needs_init_score,
            "_baseline": model.baseline,
            "_widening": model.widening,
            "_origin": model.schema.origin,
            "_loss": model.lightgbm_objective,
            "_curves": [(*series, own) for series, own in model.history.curves.items()],
            "_seed": model.settings.seed,
            "_parameters": model.settings.parameters,
        }
        state["_checksum"] = checksum(state)
    return state


def from_state(state: State, task: Task) -> State:
    """Return the attributes. If there are trees, `_model` is the fitted model."""
    attributes = dict(state)
    found = attributes.pop("_format", None)
    if isinstance(found, int) and found > FORMAT:
        raise ValueError(
            f"This estimator was saved in format {found}, and this version of sklearn_silvic "
            f"reads up to format {FORMAT}. Upgrade sklearn_silvic."
        )
    try:
        if found not in (1, 2, FORMAT):
            raise ValueError("its format is unknown")
        if "_model" in attributes or "n_iter_" in attributes:
            expected = zlib.crc32(attributes["_model"]) if found == 1 else checksum(attributes)
            if attributes.pop("_checksum") != expected:
                raise ValueError("its trees, levels or labels don't match their checksum")
            if found == 1:
                _migrate_format_1(attributes, task)
            if found < 3:
                _migrate_format_2(attributes)
            attributes["_model"] = _take_model(attributes, task)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The saved estimator is damaged: {cause}.") from error
    return attributes


def _stable_form(value: Any) -> Any:
    """Stand in for what JSON lacks. None is for values whose text may change with a library."""
    if isinstance(value, np.ndarray | np.integer | np.float32):
        return value.tolist()
    if (pandas := get_pandas()) and isinstance(value, pandas.Interval):
        return [value.left, value.right]
    if isinstance(value, datetime) and value.tzinfo:
        return value.timestamp()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal | date | time):
        return str(value)
    return value.hex() if isinstance(value, bytes) else None


def checksum(state: State) -> int:
    keys = _CHECKED + tuple(key for key in _CHECKED_FROM_FORMAT_3 if key in state)
    text = json.dumps([state.get(key) for key in keys], default=_stable_form)
    return zlib.crc32(text.encode(), zlib.crc32(state["_model"]))


def _first_scoring(attributes: State, task: Task) -> Scoring:
    """The parameters may have been set to anything since the fit."""
    settings = Settings.from_stored(task, 0, attributes)
    try:
        return name_scorings(settings.scoring, settings.loss(), task)[0]
    except (LookupError, TypeError, ValueError):
        return Scoring("score", None, 1)


def _migrate_format_1(attributes: State, task: Task) -> None:
    """Format 1 has only the estimator's parameters, which stand in for those of its fit."""
    parameters = Settings.from_stored(task, 0, attributes).recorded().parameters
    quantiles = attributes.pop("_fitted_quantiles", None)
    if _core.Ensemble.from_bytes(attributes["_model"]).link.curve == _core.Curve.sorted:
        parameters |= {"objective": "quantile", "quantile": list(quantiles)}
    attributes.update(_parameters=parameters, _times={}, _labels=None, _pairs=())
    attributes.setdefault("_origin", None)
    if "device_" not in attributes:  # a callback's checkpoint
        attributes.update(device_="cpu", train_score_=np.empty(0), validation_score_=np.empty(0))
    first = _first_scoring(attributes, task)
    curves = {VALIDATION: attributes["validation_score_"], TRAINING: attributes["train_score_"]}
    attributes["_curves"] = [
        (rows, first.name, first.factor, tuple(own.tolist()))
        for rows, own in curves.items()
        if len(own)
    ]


def _migrate_format_2(attributes: State) -> None:
    derived = [("pair", *own) for own in attributes.pop("_pairs")]
    attributes.update(
        _offset_column=None,
        _needs_init_score=False,
        _derived=derived,
        _spelled=[],
        _baseline=None,
        _widening=1.0,
    )


def _take_model(attributes: State, task: Task) -> FittedModel:
    """Remove the private entries, and return the model that they describe."""
    trees = _core.Ensemble.from_bytes(attributes["_model"])
    names, mask = attributes.get("feature_names_in_"), attributes["is_categorical_"]
    stored = attributes.pop("_levels").items()
    levels = {j: Levels(*own, is_ordered=not mask[j]) for j, own in stored}
    classes, origin = attributes.get("classes_"), attributes.pop("_origin")
    n_names = len(mask if names is None else names)
    derived = from_stored(attributes.pop("_derived"))
    n_derived = sum(len(own.features()) for own in derived)
    if not trees.n_features - n_derived == attributes["n_features_in_"] == len(mask) == n_names:
        raise ValueError("its parts disagree on the number of features")
    # A model from LightGBM may take a categorical feature's values as its codes.
    unlisted = set(mask.nonzero()[0].tolist()) - set(levels)
    if unlisted and not origin:
        raise ValueError("its levels don't match its categorical features")
    if classes is not None and len(classes) != max(trees.n_outputs, 2):
        raise ValueError("its trees don't match its classes")
    curves = {Series(*series): own for *series, own in attributes.pop("_curves")}
    times, labels = attributes.pop("_times"), attributes.pop("_labels")
    offset_column, spelled = attributes.pop("_offset_column"), frozenset(attributes.pop("_spelled"))
    return FittedModel(
        Settings.from_stored(task, attributes.pop("_seed"), attributes.pop("_parameters")),
        attributes.pop("_loss"),
        Schema(names, mask, levels, origin, times, labels, derived, offset_column, spelled),
        classes,
        trees,
        History(attributes["n_iter_"], attributes["device_"], curves),
        attributes.pop("_needs_init_score"),
        attributes.pop("_baseline"),
        attributes.pop("_widening"),
    )
