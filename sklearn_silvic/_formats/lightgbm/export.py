"""A fitted model as model.txt."""

import os
import re
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_silvic._formats.lightgbm.objectives import write_objective
from sklearn_silvic._formats.lightgbm.params import numerical_settings
from sklearn_silvic._formats.lightgbm.sections import FORMAT_KEY, OWN_LINE, PANDAS_LINE, Sections
from sklearn_silvic._formats.lightgbm.values import encode
from sklearn_silvic._inputs.constraints import monotone_directions
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import CUSTOM
from sklearn_silvic._settings.parameters import DECLARED
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import warn

FORMAT = 1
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


def _describe_features(model: FittedModel) -> dict[str, str]:
    schema = model.schema
    if schema.origin is not None:
        return schema.origin["header"]
    infos = ["none"] * schema.n_columns
    for index, ends in model.trees.threshold_ranges().items():
        low, high = np.clip(ends, -sys.float_info.max, sys.float_info.max).tolist()
        infos[index] = f"[{low!r}:{high!r}]"
    for index, levels in schema.levels.items():
        codes = levels.values if exports_by_value(levels) else range(len(levels.values))
        infos[index] = ":".join(f"{code:d}" for code in [-1, *codes])
    lines = {"feature_names": " ".join(_safe_names(schema.labels()))}
    if any(directions := monotone_directions(model.settings.monotone_constraints, schema)):
        lines["monotone_constraints"] = " ".join(map(str, directions))
    return lines | {"feature_infos": " ".join(infos)}


def _list_categories(schema: Schema) -> tuple[list[list[Any]], list[str]]:
    """Return LightGBM's lists of levels, and the columns that it needs converted."""
    if schema.origin is not None:
        return schema.origin["category_lists"], []
    labels = schema.labels()
    lists, conversions = [], []
    for index, levels in sorted(schema.levels.items()):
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


def _listed_params(settings: Settings) -> dict[str, Any]:
    """Return the parameters that differ from what a reader assumes if they are absent."""
    params = {}
    for name, declared in DECLARED[settings.task].items():
        with suppress(TypeError):
            if (value := encode(getattr(settings, name))) != declared.if_absent:
                params[name] = value
    return params


def _own_record(model: FittedModel) -> dict[str, Any]:
    settings, schema = model.settings, model.schema
    record: dict[str, Any] = {"task": settings.task, "seed": settings.seed}
    record["params"] = _listed_params(settings)
    if any(model.trees.sample_advice):
        record["sample_shares"] = model.trees.sample_advice
    if model.classes is not None:
        dtype = model.classes.dtype
        record["classes"] = encode(model.classes)
        record["class_dtype"] = "str" if dtype.kind in "UT" else dtype.name
    if schema.origin is None:
        record["names"] = encode(schema.names)
        record["levels"] = [
            [index, levels.source, encode(levels.values)] for index, levels in schema.levels.items()
        ]
    return record


def _sections(model: FittedModel, category_lists: list[list[Any]]) -> Sections:
    by_value = {
        index: dict(enumerate(map(int, levels.values)))
        for index, levels in model.schema.levels.items()
        if exports_by_value(levels)
    }
    trees = model.trees.recoded(by_value) if by_value else model.trees
    blocks = trees.to_lightgbm()
    header = {
        "tree": "",
        "version": "v4",
        "num_class": str(trees.n_outputs),
        "num_tree_per_iteration": str(trees.n_outputs),
        "label_index": "0",
        "max_feature_idx": str(trees.n_features - 1),
    }
    objective = write_objective(model.loss, trees.n_outputs, trees.link)
    if objective != CUSTOM:
        header["objective"] = objective
    if trees.link.averages:
        header["average_output"] = ""
    header |= _describe_features(model)
    header |= {FORMAT_KEY: str(FORMAT), "tree_sizes": " ".join(str(len(b)) for b in blocks)}
    if model.schema.origin is not None:
        parameters = model.schema.origin["parameters"]
    else:
        parameters = {"objective": objective.split()[0], "num_class": header["num_class"]}
        parameters |= numerical_settings(model)
    extras = {OWN_LINE: _own_record(model), PANDAS_LINE: category_lists}
    return Sections(header, "".join(blocks), parameters, extras)


def model_text(model: FittedModel) -> str:
    category_lists, conversions = _list_categories(model.schema)
    try:
        sections = _sections(model, category_lists)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"LightGBM's format cannot express this model: {error}. pickle and joblib can save it."
        ) from None
    if conversions:
        warn(
            "To predict with this model, LightGBM needs a pandas frame in which these columns "
            f"have the category dtype: {', '.join(conversions)}. sklearn_silvic.load_model "
            "needs no such change."
        )
    counts = model.trees.importances(by_gain=False).astype(int).tolist()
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
