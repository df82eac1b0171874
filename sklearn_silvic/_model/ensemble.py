"""What every fitted estimator can do, however it got its trees: score, explain and be saved."""

import os
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic import _core
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.targets import read_offsets
from sklearn_silvic._lightgbm.export import model_text, write_atomically
from sklearn_silvic._lightgbm.origin import Origin, place_levels
from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._model.state import StoredEstimator
from sklearn_silvic._model.tree_table import COLUMNS, TreeTable
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats, Rows


class Ensemble(StoredEstimator):
    _task: ClassVar[str]  # names the class in model.txt

    objective: Any
    importance_type: str
    n_jobs: int | None

    n_features_in_: int
    is_categorical_: NDArray[np.bool_]
    _model: _core.Model
    _levels: dict[int, Levels]
    _loss: str  # LightGBM's name for the loss that was fitted
    _seed: int
    _origin: Origin | None = None
    # An X and its raw scores, on the snapshots that scorers are given during fit.
    _known_scores: tuple[Any, Floats] | None = None

    def _features(self, X: Any, name: str = "X", *, reset: bool = False) -> Features:
        return Features(self, X, reset=reset, name=name, underscores=self._origin is not None)

    def _encode(self, features: Features) -> _core.Table:
        levels = self._levels
        if self._origin is not None:
            levels = place_levels(self._origin, levels, features)
        return features.table(levels, self.is_categorical_)

    def _feature_labels(self) -> list[str]:
        unnamed = (f"Column_{j}" for j in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", unnamed))

    def _table(self, X: Any) -> tuple[_core.Table, Rows, int]:
        """Return the arguments of a prediction: the table, its rows and the thread count."""
        if not self.__sklearn_is_fitted__():  # far quicker than scikit-learn's check
            check_is_fitted(self)
        table = self._encode(self._features(X))
        return table, np.arange(table.n_rows, dtype=np.uint32), count_threads(self.n_jobs)

    def _offsets(self, init_score: Any, n_rows: int) -> Floats | None:
        if init_score is None:
            return None
        model = self._model
        if model.link.averages:
            raise ValueError("init_score cannot be added to a random forest's sum of trees.")
        return read_offsets(
            init_score, "init_score", n_rows, model.n_outputs, are_classes=hasattr(self, "classes_")
        )

    def _raw_scores(self, X: Any, init_score: Any = None) -> Floats:
        """Return a new array of shape (outputs, rows)."""
        if self._known_scores is not None and self._known_scores[0] is X and init_score is None:
            return self._known_scores[1].copy()
        table, rows, n_threads = self._table(X)
        offsets = self._offsets(init_score, len(rows))
        return RunningScores(self._model, table, rows, n_threads, offsets).values

    def _staged_raw_scores(self, X: Any, init_score: Any) -> Iterator[tuple[Floats, int]]:
        """Yield the scores, and the number of iterations in them."""
        table, rows, n_threads = self._table(X)
        model = self._model
        offsets = self._offsets(init_score, len(rows))
        scores = RunningScores(model.first(0), table, rows, n_threads, offsets)
        for iteration in range(model.n_iterations):
            scores.add(model.step(iteration))
            yield scores.values.copy(), iteration + 1

    def _linked(
        self, scores: Floats, n_iterations: int = 0, link: _core.Link | None = None
    ) -> Floats:
        """Turn raw scores into predictions, in place. The defaults are the whole model's."""
        (link or self._model.link).apply(
            scores, n_iterations or self._model.n_iterations, count_threads(self.n_jobs)
        )
        return scores

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.

        Returns
        -------
        leaves : ndarray of shape (n_samples, n_trees)
            Leaf numbers, from 0. With K outputs, tree `iteration * K + k` is output k's.
        """
        arguments = self._table(X)
        return self._model.find_leaves(*arguments)

    def predict_contributions(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return exact SHAP values: each feature's part in each row's raw score.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like, default=None
            Offsets, which are added to the last column.

        Returns
        -------
        contributions : ndarray of shape (n_samples, n_features + 1)
            The last column is the mean raw score of the training rows, and each row adds up to
            its raw score. With K outputs the shape is (n_samples, K, n_features + 1).
        """
        arguments = self._table(X)
        values = self._model.contributions(*arguments)
        if (offsets := self._offsets(init_score, len(values))) is not None:
            values[:, :, -1] += offsets
        return values[:, 0] if self._model.n_outputs == 1 else values

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        totals = self._model.importances(by_gain=self.importance_type == "gain")
        return totals / totals.sum() if totals.any() else totals

    def trees_to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node, and LightGBM's columns.

        A categorical split's threshold lists the levels that go left, joined by "||". The first
        iteration's values include the intercept.
        """
        import pandas as pd

        check_is_fitted(self)
        table = TreeTable(self)
        rows = [row for index in range(table.n_trees) for row in table.nodes(index)]
        return pd.DataFrame(rows, columns=COLUMNS)

    def model_to_string(self) -> str:
        """Return the model in LightGBM's text format. Raise ValueError if that cannot hold it."""
        check_is_fitted(self)
        return model_text(self)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write `model_to_string()` to a file. If that fails, an existing file stays as it was."""
        write_atomically(path, self.model_to_string())

    def to_lightgbm(self) -> Any:
        """Return the model as a `lightgbm.Booster`. Needs the lightgbm package."""
        import lightgbm

        return lightgbm.Booster(model_str=self.model_to_string())

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
