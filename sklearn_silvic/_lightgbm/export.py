"""A fitted estimator as model.txt."""

import inspect
import os
import re
import shutil
import sys
import uuid
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sklearn_silvic._fitting.constraints import monotone_directions
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._lightgbm.objectives import CUSTOM, write_objective
from sklearn_silvic._lightgbm.params import FIXED_PENALTIES, numerical_settings
from sklearn_silvic._lightgbm.sections import FORMAT_KEY, OWN_LINE, PANDAS_LINE, Sections
from sklearn_silvic._lightgbm.values import encode

if TYPE_CHECKING:
    from sklearn_silvic._model.ensemble import Ensemble

FORMAT = 1
# The defaults of 0.1.0, which a file stands for if it doesn't list these. So we always list them.
FIRST_DEFAULTS = FIXED_PENALTIES | {"max_delta_step": 0.0}
# A split's set of levels takes a bit for every number up to its largest.
_MAX_LEVEL_VALUE = 65_535
# treelite would take the importance of a feature with such a name for a line of the last tree.
_TREE_KEY = re.compile(
    r"Tree|num_(leaves|cat|features)|split_(feature|gain)|threshold|decision_type"
    r"|(leaf|internal)_(value|weight|count)|cat_(boundaries|threshold)|is_linear|shrinkage"
    r"|(left|right)_child|leaf_(const|features|coeff)"
)


def exports_by_value(levels: Levels) -> bool:
    return levels.source == "plain" and all(
        isinstance(value, int) and 0 <= value <= _MAX_LEVEL_VALUE for value in levels.values
    )


def _safe_names(names: list[str]) -> list[str]:
    """Replace what would break the header or LightGBM's JSON dump, and keep the names distinct."""
    safe: dict[str, None] = {}
    for position, name in enumerate(names):
        name = re.sub(r'[\s\x00-\x1f\ud800-\udfff",:=\[\]{}\\]', "_", name) or "_"
        while name in safe or _TREE_KEY.fullmatch(name):
            name += f"_{position}"
        safe[name] = None
    return list(safe)


def _describe_features(estimator: "Ensemble") -> dict[str, str]:
    if estimator._origin is not None:
        return estimator._origin["header"]
    infos = ["none"] * estimator.n_features_in_
    for index, ends in estimator._model.threshold_ranges().items():
        low, high = np.clip(ends, -sys.float_info.max, sys.float_info.max).tolist()
        infos[index] = f"[{low!r}:{high!r}]"
    for index, levels in estimator._levels.items():
        codes = levels.values if exports_by_value(levels) else range(len(levels.values))
        infos[index] = ":".join(f"{code:d}" for code in [-1, *codes])
    lines = {"feature_names": " ".join(_safe_names(estimator._feature_labels()))}
    if any(directions := monotone_directions(estimator)):
        lines["monotone_constraints"] = " ".join(map(str, directions))
    return lines | {"feature_infos": " ".join(infos)}


def _list_categories(estimator: "Ensemble") -> tuple[list[list[Any]], list[str]]:
    """Return LightGBM's lists of levels, and the columns that it needs converted."""
    if estimator._origin is not None:
        return estimator._origin["category_lists"], []
    labels = estimator._feature_labels()
    lists, conversions = [], []
    for index, levels in sorted(estimator._levels.items()):
        if exports_by_value(levels):
            continue
        if not all(isinstance(value, str | int | float) for value in levels.values):
            lists.append([str(value) for value in levels.values])
            conversions.append(f"{labels[index]!r} (as text)")
            continue
        lists.append(levels.values)
        if levels.source != "pandas":
            conversions.append(repr(labels[index]))
    return lists, conversions


def _changed_params(estimator: "Ensemble") -> dict[str, Any]:
    """Functions and random generators are left out."""
    params = {"objective": CUSTOM} if callable(estimator.objective) else {}
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        given = getattr(estimator, name)
        if name == "monotone_constraints" and hasattr(given, "keys"):  # a pandas Series too
            given = dict(given)
        with suppress(TypeError):
            if (value := encode(given)) != parameter.default or name in FIRST_DEFAULTS:
                params[name] = value
    return params


def _own_record(estimator: "Ensemble") -> dict[str, Any]:
    record: dict[str, Any] = {
        "task": estimator._task,
        "params": _changed_params(estimator),
        "seed": estimator._seed,
    }
    if hasattr(estimator, "classes_"):
        dtype = estimator.classes_.dtype
        record["classes"] = encode(estimator.classes_)
        record["class_dtype"] = "str" if dtype.kind in "UT" else dtype.name
    if estimator._origin is None:
        record["names"] = encode(getattr(estimator, "feature_names_in_", None))
        record["levels"] = [
            [index, levels.source, encode(levels.values)]
            for index, levels in estimator._levels.items()
        ]
    return record


def _sections(estimator: "Ensemble", category_lists: list[list[Any]]) -> Sections:
    by_value = {
        index: dict(enumerate(map(int, levels.values)))
        for index, levels in estimator._levels.items()
        if exports_by_value(levels)
    }
    model = estimator._model.recoded(by_value) if by_value else estimator._model
    blocks = model.to_lightgbm()
    header = {
        "tree": "",
        "version": "v4",
        "num_class": str(model.n_outputs),
        "num_tree_per_iteration": str(model.n_outputs),
        "label_index": "0",
        "max_feature_idx": str(model.n_features - 1),
    }
    objective = write_objective(estimator._loss, model.n_outputs, model.link)
    if objective != CUSTOM:
        header["objective"] = objective
    if model.link.averages:
        header["average_output"] = ""
    header |= _describe_features(estimator)
    header |= {FORMAT_KEY: str(FORMAT), "tree_sizes": " ".join(str(len(b)) for b in blocks)}
    if estimator._origin is not None:
        parameters = estimator._origin["parameters"]
    else:
        parameters = {"objective": objective.split()[0], "num_class": header["num_class"]}
        parameters |= numerical_settings(estimator)
    extras = {OWN_LINE: _own_record(estimator), PANDAS_LINE: category_lists}
    return Sections(header, "".join(blocks), parameters, extras)


def model_text(estimator: "Ensemble") -> str:
    category_lists, conversions = _list_categories(estimator)
    try:
        sections = _sections(estimator, category_lists)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"LightGBM's format cannot express this model: {error}. pickle and joblib can save it."
        ) from None
    if conversions:
        warnings.warn(
            "To predict with this model, LightGBM needs a pandas frame in which these columns "
            f"have the category dtype: {', '.join(conversions)}. sklearn_silvic.load_model "
            "needs no such change.",
            stacklevel=3,
        )
    counts = estimator._model.importances(by_gain=False).astype(int).tolist()
    names = sections.header["feature_names"].split(" ")
    ranked = sorted(zip(names, counts, strict=True), key=lambda pair: -pair[1])
    return sections.text({name: count for name, count in ranked if count})


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
