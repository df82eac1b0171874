"""Estimators from LightGBM's files and objects."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._formats.lightgbm.load import read_file, read_text
from sklearn_silvic._model.fitted_model import FittedModel

_KINDS = {kind._task: kind for kind in (SilvicClassifier, SilvicRanker, SilvicRegressor)}


def estimator_of(model: FittedModel) -> Any:
    return _KINDS[model.settings.task](**model.settings.recorded().parameters)._with(model)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model in LightGBM's text format.

    Parameters
    ----------
    path : str or path
        A file of at most 2 GiB, written by `save_model` here or in LightGBM 2.1 to 4.

    Returns
    -------
    estimator : SilvicClassifier, SilvicRegressor or SilvicRanker
        Fitted. A classifier from LightGBM's own file has the classes 0, 1, and so on.

    Raises
    ------
    ValueError
        If the file is damaged. The message gives the line and the cause.
    """
    return estimator_of(read_file(path))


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
            f"from_lightgbm takes a booster or estimator of the lightgbm package, not this "
            f"{type(model).__name__}. For a file, use load_model."
        )
    text = booster.model_to_string()
    if not (is_estimator and is_classifier(model)):
        return estimator_of(
            read_text(text, "regressor" if is_estimator and is_regressor(model) else None)
        )
    read = read_text(text, "classifier", np.asarray(model.classes_))
    class_weight = model.class_weight or read.settings.class_weight
    return estimator_of(replace(read, settings=read.settings.replace(class_weight=class_weight)))
