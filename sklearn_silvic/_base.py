"""What the estimators share: the steps of `fit`, raw scores, and pickling."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic import _core, _state
from sklearn_silvic._features import Features
from sklearn_silvic._levels import Levels
from sklearn_silvic._sample import Sample
from sklearn_silvic._scores import RunningScores
from sklearn_silvic._targets import read_weights
from sklearn_silvic._threads import count_threads
from sklearn_silvic._training import Callback, Training
from sklearn_silvic._types import Floats, Rows


class BaseSilvic(BaseEstimator, ABC):  # type: ignore[misc]
    # Requested by default, so that Pipeline(transform_input=["X_val"]) needs no further set-up.
    __metadata_request__fit: ClassVar = {"X_val": True, "y_val": True, "sample_weight_val": True}

    # The parameters that Python acts on. The others go to the core by name.
    n_estimators: int
    max_bin: int
    min_data_in_bin: int
    subsample_for_bin: int
    categorical_features: Any
    early_stopping: bool | str
    validation_fraction: float
    n_iter_no_change: int
    tol: float
    scoring: Any
    warm_start: bool
    importance_type: str
    device: str
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    n_features_in_: int
    _model: _core.Model
    _levels: dict[int, Levels]
    _seed: int
    # An X and its raw scores, on the snapshots that scorers are given during fit.
    _known_scores: tuple[Any, Floats] | None = None

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Take a constructor's `locals()`."""
        self.__dict__.update(
            {name: value for name, value in arguments.items() if value is not self}
        )

    @abstractmethod
    def _read_targets(
        self, y: Any, n_rows: int, sample_weight: Floats | None, *, name: str, reset: bool
    ) -> tuple[Floats, Floats | None]:
        """Return the targets as the core takes them, and the weights of the loss."""

    @abstractmethod
    def _decode_targets(self, y: Floats) -> NDArray[Any]:
        """Return targets as the user gave them."""

    @abstractmethod
    def _core_objective(self) -> tuple[str, int]:
        """Return the core's name for the loss, and the number of classes or 0."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features. NaN and nulls are missing values.
        y : array-like of shape (n_samples,)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's loss. A row of weight zero is as if absent.
        X_val, y_val, sample_weight_val : default=None
            Validation data, in the same forms. See `early_stopping`.
        callback : callable, default=None
            Called as `callback(iteration, validation_score)` after each iteration, counted from
            1. The score is None without validation. A true result stops the fit.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._validate_params()
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be callable, not {callback!r}.")
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both.")
        draft = self._shallow_copy()
        validation = None if X_val is None else (X_val, y_val, sample_weight_val)
        draft._fit_in_place((X, y, sample_weight), validation, callback)
        self.__dict__ = draft.__dict__
        return self

    def _shallow_copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _read(
        self, data: tuple[Any, Any, Any], suffix: str, reset: bool
    ) -> tuple[Features, Sample]:
        X, y, sample_weight = data
        features = Features(self, X, reset=reset, name=f"X{suffix}")
        sample_weight = read_weights(sample_weight, f"sample_weight{suffix}", features.n_rows)
        y, weights = self._read_targets(
            y, features.n_rows, sample_weight, name=f"y{suffix}", reset=reset
        )
        return features, Sample.of_weighted_rows(X, y, weights, sample_weight)

    def _fit_in_place(
        self,
        data: tuple[Any, Any, Any],
        validation: tuple[Any, Any, Any] | None,
        callback: Callback | None,
    ) -> None:
        start = self._model if self.warm_start and self.__sklearn_is_fitted__() else None
        if start is not None and self.n_estimators < start.n_iterations:
            raise ValueError(
                f"n_estimators={self.n_estimators} is less than the {start.n_iterations} "
                "iterations that warm_start=True continues from."
            )
        features, sample = self._read(data, "", reset=start is None)
        # A warm start keeps a seed that was drawn, and with it the validation split.
        if isinstance(self.random_state, Integral):
            self._seed = int(self.random_state)
        elif start is None:
            self._seed = int(check_random_state(self.random_state).randint(2**32, dtype=np.uint32))

        held_out = None
        if validation is None and self.early_stopping not in ("auto", False):
            stratify = self._core_objective()[1] > 0
            sample, held_out = sample.split(self.validation_fraction, self._seed, stratify=stratify)
        if start is None:
            self.is_categorical_ = features.find_categorical(self.categorical_features)
            self._levels = {
                index: features.learn_levels(index, sample.rows, self.min_data_in_bin)
                for index in np.flatnonzero(self.is_categorical_).tolist()
            }

        table = features.table(self._levels)
        training = Training(self, table, sample, start)
        if validation is not None:
            features, held_out = self._read(validation, "_val", reset=False)
            table = features.table(self._levels)
        if held_out is not None:
            training.validate_on(table, held_out)
        outcome = training.run(callback)

        self._model = outcome.model
        self.device_ = outcome.device
        self.n_iter_ = outcome.n_iterations_run
        self.best_iteration_ = outcome.model.n_iterations
        self.train_score_ = np.array(outcome.training_scores)
        self.validation_score_ = np.array(outcome.validation_scores)
        self.best_score_ = outcome.validation_scores[self.best_iteration_] if held_out else None

    def _snapshot(self, model: _core.Model, X: Any, scores: Floats) -> Self:
        """Return a fitted estimator that answers for `X` without going through the trees."""
        snapshot = self._shallow_copy()
        snapshot._model = model
        snapshot._known_scores = (X, scores.copy())
        snapshot.n_iter_ = snapshot.best_iteration_ = model.n_iterations
        return snapshot

    def _table(self, X: Any) -> tuple[_core.Table, Rows, int]:
        """Return the arguments of a prediction: the table, its rows and the thread count."""
        check_is_fitted(self)
        table = Features(self, X, reset=False).table(self._levels)
        return table, np.arange(table.n_rows, dtype=np.uint32), count_threads(self.n_jobs)

    def _raw_scores(self, X: Any) -> Floats:
        """Return a new array of shape (outputs, rows)."""
        if self._known_scores is not None and self._known_scores[0] is X:
            return self._known_scores[1].copy()
        arguments = self._table(X)
        return RunningScores(self._model, *arguments).values

    def _staged_raw_scores(self, X: Any) -> Iterator[Floats]:
        arguments = self._table(X)
        model = self._model
        scores = RunningScores(model.first(0), *arguments)
        for iteration in range(model.n_iterations):
            scores.add(model.step(iteration))
            yield scores.values.copy()

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.

        Returns
        -------
        leaves : ndarray of shape (n_samples, n_trees)
            Leaf numbers, from 0. With K > 2 classes, tree `iteration * K + k` is class k's.
        """
        arguments = self._table(X)
        return self._model.find_leaves(*arguments)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        totals = self._model.importances(by_gain=self.importance_type == "gain")
        return totals / totals.sum() if totals.any() else totals

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return _state.to_stored(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_state.from_stored(state))
