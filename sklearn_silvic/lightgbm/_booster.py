"""A fitted model with the methods of LightGBM's Booster."""

import os
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from sklearn_silvic._estimators.loading import load_model
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic.lightgbm._refusal import refuse

_OF_NO_EFFECT = ("num_threads", "n_jobs", "validate_features", "predict_disable_shape_check")


def raw_scores(estimator: Any, X: Any) -> Any:
    if isinstance(estimator, SilvicRegressor):
        return estimator.predict(X, raw_score=True)
    return estimator.decision_function(X) if is_classifier(estimator) else estimator.predict(X)


def predictions(estimator: Any, X: Any) -> Any:
    """Two classes get one probability."""
    if not is_classifier(estimator):
        return estimator.predict(X)
    probabilities = estimator.predict_proba(X)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


class Booster:
    """A fitted model that predicts and saves as LightGBM's does. It cannot be trained.

    Parameters
    ----------
    model_file : str or path, default=None
        A model.txt to read.
    model_str : str, default=None
        Or its text.

    Attributes
    ----------
    estimator : SilvicRegressor, SilvicClassifier or SilvicRanker
        The model behind it. A classifier's classes are 0, 1 and so on.
    best_iteration : int
        Where early stopping ended, or 0.
    """

    best_iteration = 0
    _is_raw = False  # as LightGBM's predictions are after a callable objective
    _names: list[str] | None = None  # given for the columns of an array

    def __init__(
        self,
        params: Any = None,
        train_set: Any = None,
        model_file: str | os.PathLike[str] | None = None,
        model_str: str | None = None,
    ) -> None:
        refuse(["a Booster without model_file or model_str"] * (not model_file and not model_str))
        with TemporaryDirectory() as folder:
            if model_file is None:
                model_file = Path(folder, "model.txt")
                model_file.write_text(model_str or "", encoding="utf-8")
            self.estimator = load_model(model_file)

    @classmethod
    def _of(cls, estimator: Any, **attributes: Any) -> Self:
        booster = object.__new__(cls)
        vars(booster).update(attributes, estimator=estimator, _is_raw=callable(estimator.objective))
        return booster

    def _first(self, n: int | None, start: int = 0, others: Any = ()) -> Any:
        refuse([f"start_iteration={start}"] * (start > 0) + list(others))
        is_all = n is None or not 0 < n < self.current_iteration()
        return self.estimator if is_all else self.estimator.truncate(n)

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        **kwargs: Any,
    ) -> NDArray[Any]:
        """Return predictions, raw scores, leaves or SHAP values, in LightGBM's shapes."""
        others = [name for name, value in kwargs.items() if value and name not in _OF_NO_EFFECT]
        estimator = self._first(num_iteration, start_iteration, others)
        if pred_leaf:
            return np.asarray(estimator.apply(data))
        if pred_contrib:
            values = estimator.predict_contributions(data)
            return np.reshape(values, (len(values), np.prod(values.shape[1:])))
        return np.asarray(
            (raw_scores if raw_score or self._is_raw else predictions)(estimator, data)
        )

    def _named(self, n: int | None, start: int) -> Any:
        estimator = copy(self._first(n, start))
        if self._names is not None:
            estimator.feature_names_in_ = np.array(self._names, dtype=object)
        return estimator

    def save_model(
        self,
        filename: str | os.PathLike[str],
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write model.txt, which LightGBM reads too."""
        self._named(num_iteration, start_iteration).save_model(filename)
        return self

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return the text of model.txt."""
        return str(self._named(num_iteration, start_iteration).model_to_string())

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> NDArray[Any]:
        """Return each feature's number of splits, or with "gain" their total gain."""
        if importance_type not in ("split", "gain"):
            raise ValueError(f'importance_type must be "split" or "gain", not {importance_type!r}.')
        totals = self._first(iteration)._fitted().trees.importances(importance_type == "gain")
        return np.asarray(totals, float if importance_type == "gain" else np.int32)

    def feature_name(self) -> list[str]:
        """Return the columns' names, with underscores for spaces."""
        schema = self.estimator._fitted().schema
        names = self._names or schema.labels or schema.titles()
        return [str(name).replace(" ", "_") for name in names]

    def current_iteration(self) -> int:
        """Return the number of iterations."""
        return int(self.estimator.best_iteration_)

    def num_trees(self) -> int:
        """Return the number of trees."""
        return self.current_iteration() * int(self.estimator._fitted().trees.n_outputs)

    def num_feature(self) -> int:
        """Return the number of columns."""
        return int(self.estimator.n_features_in_)

    def trees_to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node."""
        return self._named(None, 0).trees_to_dataframe()
