"""model.txt as a fitted model."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._formats.lightgbm.columns import read_schema
from sklearn_silvic._formats.lightgbm.objectives import lightgbm_name, read_objective, task_of
from sklearn_silvic._formats.lightgbm.params import translate
from sklearn_silvic._formats.lightgbm.sections import (
    FORMAT_KEY,
    MAX_BYTES,
    OWN_LINE,
    PANDAS_LINE,
    Sections,
)
from sklearn_silvic._formats.lightgbm.values import decode
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Origin, Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History
from sklearn_silvic._settings.losses import CUSTOM, Task
from sklearn_silvic._settings.settings import Settings

FORMAT = 3
_FEATURE_KEYS = ("feature_names", "monotone_constraints", "feature_infos")


def read_file(path: str | os.PathLike[str], *, derives: bool = True) -> FittedModel:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError("it is larger than 2 GiB")
        return read_text(Path(path).read_text(encoding="utf-8-sig"), derives=derives)
    except ValueError as error:
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = f"line {line}: it is not UTF-8 text"
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {cause}.") from None


def read_text(
    text: str,
    task: Task | None = None,
    classes: NDArray[Any] | None = None,
    *,
    derives: bool = True,
) -> FittedModel:
    """`task` and `classes` are what a LightGBM estimator knows beyond its text.

    Unless it `derives` features, the model takes them all as its columns, as LightGBM does.
    """
    sections = Sections.of(text)
    with sections.blaming(FORMAT_KEY):
        if (found := int(sections.header.get(FORMAT_KEY, FORMAT))) > FORMAT:
            raise ValueError(
                f"this version reads up to {FORMAT}, not {found}. Upgrade sklearn_silvic"
            )
    if task == "classifier" and "objective" not in sections.header:  # it had a callable one
        n = int(sections.header["num_class"])
        sections.header["objective"] = f"multiclass num_class:{n}" if n > 1 else "binary sigmoid:1"
        sections.parameters["objective"] = CUSTOM
    loss, trees = _read_trees(sections)
    record, settings, schema = sections.extras.get(OWN_LINE, {}), None, None
    with sections.blaming(OWN_LINE):
        if record != {}:
            params = {name: decode(value) for name, value in record["params"].items()}
            settings = Settings.from_stored(record["task"], int(record["seed"]) % 2**32, params)
            classes = _read_classes(record) if "classes" in record else None
        if (loss, record.get("loss")) == ("multiclassova", "cross_entropy"):
            loss = "cross_entropy"
        is_joined = "vector_leaves" in record and derives
        trees = trees.joined() if is_joined else trees
        if "sample_shares" in record and is_joined == ("vector_leaves" in record):
            trees = trees.with_sample_advice(record["sample_shares"])
        if "centres" in record:
            trees = trees.with_centres(record["centres"])
        if "levels" in record and (derives or not record.get("derived")):
            schema, trees = read_schema(record, trees)
    if settings is not None:
        with sections.blaming("objective"):
            _check_objective(loss, sections, settings, trees)
    schema = schema or _read_lightgbm_schema(sections)
    settings = settings or _read_lightgbm_settings(sections, task, loss, schema, trees)
    with sections.blaming("objective"):
        classes = _check_classes(classes, trees) if settings.task == "classifier" else None
    history, needs_init_score = History(trees.n_iterations), "needs_init_score" in record
    return FittedModel(settings, loss, schema, classes, trees, history, needs_init_score)


def _read_trees(sections: Sections) -> tuple[str, _core.Ensemble]:
    header = sections.header
    with sections.blaming("max_feature_idx"):
        n_features = int(header["max_feature_idx"]) + 1
    for key in ("feature_names", "feature_infos"):
        with sections.blaming(key):
            if (n := header[key].count(" ") + 1) != n_features:
                raise ValueError(f"it has {n} entries for {n_features} features")
    with sections.blaming("num_class"):
        n_outputs = int(header["num_class"])
        if n_outputs != int(header.get("num_tree_per_iteration", n_outputs)):
            raise ValueError("it differs from num_tree_per_iteration")
        if not 0 < n_outputs <= len(sections.trees):
            raise ValueError("there are no trees for that many outputs")
    with sections.blaming("objective"):
        line = header.get("objective", CUSTOM)
        loss, link = read_objective(line, n_outputs, "average_output" in header)
    trees = _core.Ensemble.from_lightgbm(
        sections.trees, sections.lines["Tree"], n_features, n_outputs, link
    )
    with sections.blaming("tree_sizes"):
        n_trees = trees.n_iterations * n_outputs
        if "tree_sizes" in header and (n := len(header["tree_sizes"].split())) != n_trees:
            raise ValueError(f"it lists {n} trees, and the file has {n_trees}")
        if "tree_sizes" in header and (FORMAT_KEY in header or OWN_LINE in sections.extras):
            _check_sizes(sections)
    return loss, trees


def _check_sizes(sections: Sections) -> None:
    """Only our files are held to their sizes, since other writers space their lines otherwise."""
    listed = map(int, sections.header["tree_sizes"].split())
    for index, (size, found) in enumerate(zip(listed, sections.tree_sizes(), strict=True)):
        if size != found:
            raise ValueError(
                f"tree {index} has {found} characters, not {size}, so the file is damaged. "
                "If you changed the tree on purpose, delete this line"
            )


def _check_objective(
    loss: str, sections: Sections, settings: Settings, trees: _core.Ensemble
) -> None:
    """A file without its objective would load, and give raw scores as predictions."""
    if settings.task == "classifier" or trees.n_outputs > 1:
        return  # these are checked by their link, or have no objective to lose
    # The objective line need only match one of the file's two other records of it. LightGBM's
    # parameter list is that of the first fit, and release 0.1.0 wrote our parameters as they were
    # at the time of saving.
    recorded = lightgbm_name(str(settings.objective))
    if recorded != CUSTOM and loss not in (recorded, sections.parameters.get("objective")):
        raise ValueError(f"the model was fitted with {recorded}, but this line is lost or changed")


def _read_classes(record: dict[str, Any]) -> NDArray[Any]:
    labels = decode(record["classes"])
    dtype = np.dtype(record["class_dtype"]) if record["class_dtype"] != "str" else np.dtype(str)
    if dtype.itemsize > 16 or len(set(labels)) != len(labels):
        raise ValueError("the classes are damaged")
    # NumPy pads every string to the longest.
    too_wide = len(labels) * max(len(str(label)) for label in labels) > 2**24
    if too_wide or dtype.kind == "O":
        return np.fromiter(labels, object, len(labels))
    return np.array(labels, dtype=dtype)


def _check_classes(classes: NDArray[Any] | None, trees: _core.Ensemble) -> NDArray[Any]:
    n_classes = max(trees.n_outputs, 2)
    is_softmax = trees.link.curve == _core.Curve.softmax and trees.n_outputs > 1
    if not (is_softmax or trees.link.curve == _core.Curve.sigmoid):
        raise ValueError("it gives no probabilities, which a classifier needs")
    if classes is not None and classes.shape != (n_classes,):
        raise ValueError(f"it has {n_classes} classes, but there are {classes.size} labels")
    return np.arange(n_classes) if classes is None else classes


def _read_lightgbm_schema(sections: Sections) -> Schema:
    header = sections.header
    names = header["feature_names"].split(" ")
    is_named = any(name not in (f"Column_{j}", str(j)) for j, name in enumerate(names))
    declared = set(sections.parameters.get("categorical_feature", "").split(","))
    categorical = [
        j
        for j, info in enumerate(header["feature_infos"].split(" "))
        if not info.startswith("[") and (info != "none" or str(j) in declared)
    ]
    with sections.blaming(PANDAS_LINE):
        lists = [Levels(values, "pandas") for values in sections.extras.get(PANDAS_LINE) or []]
    return Schema(
        np.array(names, dtype=object) if is_named else None,
        np.isin(np.arange(len(names)), categorical),
        dict(zip(categorical, lists, strict=True)) if len(lists) == len(categorical) else {},
        Origin(
            header={key: header[key] for key in _FEATURE_KEYS if key in header},
            parameters=sections.parameters,
            category_lists=[levels.values for levels in lists],
        ),
    )


def _read_lightgbm_settings(
    sections: Sections, task: Task | None, loss: str, schema: Schema, trees: _core.Ensemble
) -> Settings:
    task = task or task_of(loss)
    arguments = translate(sections.parameters, task).arguments
    # A file lists 0 rounds also where a callback stopped the fit.
    arguments.pop("early_stopping", None)
    arguments.pop("boosting_type", None)  # so that a warm start can add ordinary trees to DART's
    # A loss that we lack keeps its name, so that `fit` refuses it instead of using another.
    arguments["objective"] = CUSTOM if sections.parameters.get("objective") == CUSTOM else loss
    arguments["n_estimators"] = trees.n_iterations
    arguments["categorical_features"] = schema.is_categorical.nonzero()[0].tolist() or "from_dtype"
    return Settings(task, arguments.get("random_state", 0), **arguments).recorded()
