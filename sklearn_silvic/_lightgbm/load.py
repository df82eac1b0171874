"""model.txt as a fitted estimator."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._lightgbm.export import FIRST_DEFAULTS, FORMAT, exports_by_value
from sklearn_silvic._lightgbm.objectives import CLASSIFYING, CUSTOM, RANKING, read_objective
from sklearn_silvic._lightgbm.params import translate
from sklearn_silvic._lightgbm.sections import FORMAT_KEY, MAX_BYTES, OWN_LINE, PANDAS_LINE, Sections
from sklearn_silvic._lightgbm.values import decode

_KINDS: dict[str, type[BaseSilvic]] = {
    kind._task: kind for kind in (SilvicClassifier, SilvicRanker, SilvicRegressor)
}
_KIND_OF_LOSS: dict[str, type[BaseSilvic]] = {
    **dict.fromkeys(CLASSIFYING, SilvicClassifier),
    **dict.fromkeys(RANKING, SilvicRanker),
}
_FEATURE_KEYS = ("feature_names", "monotone_constraints", "feature_infos")


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model in LightGBM's text format.

    Parameters
    ----------
    path : str or path
        A file of at most 2 GiB, written by `save_model` here or in LightGBM 3 or 4.

    Returns
    -------
    estimator : SilvicClassifier, SilvicRegressor or SilvicRanker
        Fitted. A classifier from LightGBM's own file has the classes 0, 1, and so on.

    Raises
    ------
    ValueError
        If the file is damaged. The message gives the line and the cause.
    """
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError("it is larger than 2 GiB")
        return _from_sections(Sections.of(Path(path).read_text(encoding="utf-8-sig")))
    except ValueError as error:
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = f"line {line}: it is not UTF-8 text"
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {cause}.") from None


def from_lightgbm(model: Any) -> Any:
    """Convert a fitted LightGBM model, up to its best iteration if it stopped early.

    Parameters
    ----------
    model : lightgbm.Booster, LGBMClassifier, LGBMRegressor or LGBMRanker
        A classifier's labels carry over.

    Returns
    -------
    estimator : SilvicClassifier, SilvicRegressor or SilvicRanker
        Fitted.
    """
    is_estimator = hasattr(type(model), "booster_")
    booster = model.booster_ if is_estimator else model
    if not hasattr(booster, "dump_model"):
        raise TypeError(
            f"from_lightgbm takes a LightGBM booster or estimator, not {type(model).__name__}. "
            "For a file, use load_model."
        )
    sections = Sections.of(booster.model_to_string())
    if is_estimator and is_classifier(model):
        if "objective" not in sections.header:
            n = int(sections.header["num_class"])
            sections.header["objective"] = (
                f"multiclass num_class:{n}" if n > 1 else "binary sigmoid:1"
            )
            sections.parameters["objective"] = CUSTOM
        estimator = _from_sections(sections, SilvicClassifier, np.asarray(model.classes_))
        return estimator.set_params(class_weight=model.class_weight or estimator.class_weight)
    return _from_sections(
        sections, SilvicRegressor if is_estimator and is_regressor(model) else None
    )


def _read_model(sections: Sections) -> tuple[str, _core.Model]:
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
    model = _core.Model.from_lightgbm(
        sections.trees, sections.lines["Tree"], n_features, n_outputs, link
    )
    with sections.blaming("tree_sizes"):
        n_trees = model.n_iterations * n_outputs
        if "tree_sizes" in header and (n := len(header["tree_sizes"].split())) != n_trees:
            raise ValueError(f"it lists {n} trees, and the file has {n_trees}")
    return loss, model


def _from_sections(
    sections: Sections, kind: type[BaseSilvic] | None = None, classes: NDArray[Any] | None = None
) -> Any:
    with sections.blaming(FORMAT_KEY):
        if (found := int(sections.header.get(FORMAT_KEY, FORMAT))) > FORMAT:
            raise ValueError(
                f"this version reads up to {FORMAT}, not {found}. Upgrade sklearn_silvic"
            )
    loss, model = _read_model(sections)
    record = sections.extras.get(OWN_LINE, {})
    with sections.blaming(OWN_LINE):
        if record != {}:
            kind = _KINDS[record["task"]]
            classes = _read_classes(record) if "classes" in record else None
    kind = kind or _KIND_OF_LOSS.get(loss, SilvicRegressor)
    estimator: Any = kind()
    estimator._model, estimator._loss, estimator._seed = model, loss, 0
    estimator.n_features_in_ = model.n_features
    estimator._record_run(model.n_iterations, "cpu", [], [])
    if kind is SilvicClassifier:
        with sections.blaming("objective"):
            estimator.classes_ = _check_classes(classes, model)

    if "levels" in record:
        with sections.blaming(OWN_LINE):
            _restore_features(estimator, record)
    else:
        _adopt_features(estimator, sections)
    if record:
        with sections.blaming(OWN_LINE):
            params = {name: decode(value) for name, value in record["params"].items()}
            estimator.set_params(**kind().get_params() | FIRST_DEFAULTS | params)
            estimator._seed = int(record["seed"]) % 2**32
    return estimator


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


def _check_classes(classes: NDArray[Any] | None, model: _core.Model) -> NDArray[Any]:
    n_classes = max(model.n_outputs, 2)
    curves = [_core.Curve.sigmoid, *[_core.Curve.softmax] * (model.n_outputs > 1)]
    if model.link.curve not in curves:
        raise ValueError("it gives no probabilities, which a classifier needs")
    if classes is not None and classes.shape != (n_classes,):
        raise ValueError(f"it has {n_classes} classes, but there are {classes.size} labels")
    return np.arange(n_classes) if classes is None else classes


def _restore_features(estimator: BaseSilvic, record: dict[str, Any]) -> None:
    """For a model fitted here."""
    n_features = estimator.n_features_in_
    if (names := record["names"]) is not None:
        if len(names) != n_features or not all(isinstance(name, str) for name in names):
            raise ValueError("the names don't match the features")
        estimator.feature_names_in_ = np.array(list(names), dtype=object)
    estimator.is_categorical_ = np.zeros(n_features, dtype=bool)
    estimator._levels = {}
    to_codes = {}
    for index, source, values in record["levels"]:
        if type(index) is not int or not 0 <= index < n_features:
            raise ValueError("there are levels for a feature that doesn't exist")
        estimator.is_categorical_[index] = True
        levels = estimator._levels[index] = Levels(decode(values), source)
        if exports_by_value(levels):
            if levels.values != sorted(levels.values):
                raise ValueError("levels are out of order")
            to_codes[index] = {int(value): code for code, value in enumerate(levels.values)}
    if to_codes:
        estimator._model = estimator._model.recoded(to_codes)


def _adopt_features(estimator: BaseSilvic, sections: Sections) -> None:
    """For a model fitted by LightGBM."""
    header = sections.header
    names = header["feature_names"].split(" ")
    if any(name not in (f"Column_{j}", str(j)) for j, name in enumerate(names)):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    declared = set(sections.parameters.get("categorical_feature", "").split(","))
    categorical = [
        j
        for j, info in enumerate(header["feature_infos"].split(" "))
        if not info.startswith("[") and (info != "none" or str(j) in declared)
    ]
    estimator.is_categorical_ = np.isin(np.arange(len(names)), categorical)
    with sections.blaming(PANDAS_LINE):
        lists = [Levels(values, "pandas") for values in sections.extras.get(PANDAS_LINE) or []]
    is_placed = len(lists) == len(categorical)
    estimator._levels = dict(zip(categorical, lists, strict=True)) if is_placed else {}
    estimator._origin = {
        "header": {key: header[key] for key in _FEATURE_KEYS if key in header},
        "parameters": sections.parameters,
        "category_lists": [levels.values for levels in lists],
    }
    arguments, _ = translate(sections.parameters, type(estimator))
    # A loss that we lack keeps its name, so that `fit` refuses it instead of using another.
    is_custom = sections.parameters.get("objective") == CUSTOM
    arguments["objective"] = CUSTOM if is_custom else estimator._loss
    arguments["n_estimators"] = estimator._model.n_iterations
    arguments["categorical_features"] = categorical or "from_dtype"
    estimator.set_params(**arguments)
    estimator._seed = arguments.get("random_state", 0)
