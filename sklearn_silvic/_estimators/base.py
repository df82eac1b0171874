"""The steps of `fit`, which all estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import Run, boost
from sklearn_silvic._fitting.losses import Loss
from sklearn_silvic._fitting.progress import Callback, CallbackSupport, Progress, watch
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.shards import WHOLE, Shards
from sklearn_silvic._inputs.targets import read_offsets, read_weights
from sklearn_silvic._lightgbm.objectives import NAMES
from sklearn_silvic._lightgbm.params import translate
from sklearn_silvic._model.ensemble import Ensemble
from sklearn_silvic._types import Floats


class BaseSilvic(CallbackSupport, Ensemble, ABC):  # type: ignore[misc]
    # Requested by default, so that Pipeline(transform_input=["X_val"]) needs no further set-up.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["X_val", "y_val", "sample_weight_val", "init_score_val"], True
    )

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
    device: str
    verbose: int
    random_state: int | np.random.RandomState | None

    _shards: Shards = WHOLE

    @classmethod
    def from_lightgbm_params(cls, params: Mapping[str, Any]) -> Self:
        """Return an unfitted estimator with the settings of a LightGBM parameter dict.

        Aliases are understood and keep LightGBM's meaning: `subsample` does nothing without
        `subsample_freq`. Settings that only concern how LightGBM runs are dropped. One ValueError
        lists all that have no counterpart here.
        """
        arguments, refused = translate(params, cls)
        if refused:
            raise ValueError(
                f"{cls.__name__} does not support these LightGBM settings: {', '.join(refused)}."
            )
        return cls(**arguments)

    @abstractmethod
    def _read_targets(
        self, y: Any, n_rows: int, sample_weight: Floats | None, *, name: str, reset: bool
    ) -> Floats:
        """Return the targets as the core takes them."""

    def _training_weights(self, y: Floats, sample_weight: Floats | None) -> Floats | None:
        return sample_weight

    @abstractmethod
    def _describe_loss(self) -> Loss:
        """Call after the training targets are read."""

    def _decode_targets(self, y: Floats) -> NDArray[Any]:
        """Return targets as the user gave them."""
        return y

    def _read_queries(self, qid: Any, name: str, n_rows: int) -> NDArray[np.intp] | None:
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        init_score: Any = None,
        init_score_val: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features. NaN and nulls are missing values.
        y : array-like of shape (n_samples,)
            Targets. A regressor takes several as (n_samples, n_targets).
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's loss. A row of weight zero is as if absent.
        X_val, y_val, sample_weight_val : default=None
            Validation data, in the same forms. See `early_stopping`.
        init_score, init_score_val : array-like, default=None
            Offsets to the raw scores, one a row or one for each row and output. They are not part
            of the model, so pass them to the prediction methods too.
        callback : callable, default=None
            Called as `callback(iteration, validation_score)` after each iteration, counted from
            1. The score is None without validation. A true result stops the fit.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(
            Inputs(X, y, sample_weight, init_score),
            Inputs(X_val, y_val, sample_weight_val, init_score_val),
            callback,
        )

    def _fit(self, data: Inputs, validation: Inputs, callback: Callback | None) -> Self:
        self._validate_params()
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be callable, not {callback!r}.")
        validates = any(value is not None for value in vars(validation).values())
        if validates and (validation.X is None or validation.y is None):
            raise ValueError("X_val and y_val go together, and other _val arguments need both.")
        if validates and (data.init_score is None) != (validation.init_score is None):
            raise ValueError("With X_val, init_score and init_score_val go together.")
        draft = copy(self)
        watch(self, callback, partial(draft._fit_in_place, data, validation if validates else None))
        self.__dict__ = draft.__dict__
        return self

    def _read(self, data: Inputs, suffix: str, reset: bool) -> tuple[Features, Sample]:
        features = self._features(data.X, f"X{suffix}", reset=reset)
        n_rows = features.n_rows
        sample_weight = read_weights(
            data.sample_weight, f"sample_weight{suffix}", n_rows, self._shards
        )
        y = self._read_targets(data.y, n_rows, sample_weight, name=f"y{suffix}", reset=reset)
        offsets = None
        if data.init_score is not None:
            loss = self._describe_loss()
            offsets = read_offsets(
                data.init_score,
                f"init_score{suffix}",
                n_rows,
                loss.count_outputs(y),
                are_classes=loss.n_classes > 0,
            )
        return features, Sample.of_weighted_rows(
            data.X,
            y,
            weights=sample_weight if suffix else self._training_weights(y, sample_weight),
            sample_weight=sample_weight,
            offsets=offsets,
            queries=self._read_queries(data.qid, f"qid{suffix}", n_rows),
            shards=self._shards,
        )

    def _fit_in_place(self, data: Inputs, validation: Inputs | None, progress: Progress) -> None:
        start = self._model if self.warm_start and self.__sklearn_is_fitted__() else None
        if start is not None and self.n_estimators < start.n_iterations:
            raise ValueError(
                f"n_estimators={self.n_estimators} is less than the {start.n_iterations} "
                "iterations that warm_start=True continues from."
            )
        if start is None:
            self._origin = None
        # A warm start keeps a seed that was drawn, and with it the validation split.
        if isinstance(self.random_state, Integral):
            self._seed = int(self.random_state)
        elif start is None:
            self._seed = int(check_random_state(self.random_state).randint(2**32, dtype=np.uint32))
        run = self._prepare(data, validation, start)
        self._model, n_run = boost(self, run, progress)
        self._record_run(n_run, run.device, run.training_scores, run.validation_scores)

    def _asks_for_validation(self) -> bool:
        return self.early_stopping not in ("auto", False)

    def _prepare(self, data: Inputs, validation: Inputs | None, start: _core.Model | None) -> Run:
        """Check the inputs, and set the fitted attributes that describe them."""
        features, sample = self._read(data, "", reset=start is None)
        held_out = None
        if validation is None and self._asks_for_validation():
            stratify = self._describe_loss().n_classes > 0
            sample, held_out = sample.split(self.validation_fraction, self._seed, stratify=stratify)
        if start is None:
            self.is_categorical_ = features.find_categorical(self.categorical_features)
            self._levels = {
                index: features.learn_levels(index, sample.rows, self.min_data_in_bin)
                for index in np.flatnonzero(self.is_categorical_).tolist()
            }

        table = self._encode(features)
        training = Training(self, table, sample, start)
        if validation is not None:
            features, held_out = self._read(validation, "_val", reset=False)
            if held_out.y.shape[1:] != sample.y.shape[1:]:
                raise ValueError("y_val and y differ in their number of columns.")
            table = self._encode(features)
        if held_out is not None:
            training.validate_on(table, held_out)
        self._loss = NAMES[self._describe_loss().name]
        return training

    def _record_run(
        self, n_iterations: int, device: str, training: list[float], validation: list[float]
    ) -> None:
        self.device_ = device
        self.n_iter_ = n_iterations
        self.best_iteration_ = self._model.n_iterations
        self.train_score_ = np.array(training)
        self.validation_score_ = np.array(validation)
        self.best_score_ = validation[self.best_iteration_] if validation else None

    def _snapshot(self, model: _core.Model, X: Any, scores: Floats) -> Self:
        """Return a fitted estimator that answers for `X` without going through the trees."""
        snapshot = copy(self)
        snapshot._model = model
        snapshot._known_scores = (X, scores.copy())
        snapshot.n_iter_ = snapshot.best_iteration_ = model.n_iterations
        return snapshot
