"""`fit`: parameters go down as settings, and a fitted model comes back."""

import inspect
from collections.abc import Mapping
from functools import wraps
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from sklearn_silvic._estimators.callbacks import CallbackSupport, fit_with_hooks
from sklearn_silvic._estimators.fitted import FittedEstimator
from sklearn_silvic._fitting.boosting import Listener, Run, boost
from sklearn_silvic._fitting.progress import Callback, Caller, Printer
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._formats.lightgbm.params import LIGHTGBM_DEFAULTS, translate
from sklearn_silvic._inputs.derived.learned import completed
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs, validation_sets
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.other_names import advise, explaining_other_names
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import warn


def given_offsets(init_score: Any) -> dict[str, Any]:
    """Return them as keywords. A subclass's `predict` may take none."""
    return {} if init_score is None else {"init_score": init_score}


class BaseSilvic(CallbackSupport, FittedEstimator):  # type: ignore[misc]
    # Requested by default, so that Pipeline(transform_input=["X_val"]) needs no further set-up.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["X_val", "y_val", "sample_weight_val", "init_score_val"], True
    ) | {"groups": False}  # which a search usually has only for its splitter

    @classmethod
    def from_lightgbm_params(cls, params: Mapping[str, Any]) -> Self:
        """Return an unfitted estimator with the settings of a LightGBM parameter dict.

        Aliases are understood and keep LightGBM's meaning: `subsample` does nothing without
        `subsample_freq`, and `metric` becomes `scoring`. Settings that only concern how LightGBM
        runs are dropped. One ValueError lists all that have no counterpart here, except that a
        warning names those that a fit can do without.
        """
        if cls._task == "survival":
            raise ValueError("LightGBM has no loss for survival, so its parameters don't apply.")
        found = translate(params, cls._task)
        lacks = f"{cls.__name__} does not support these LightGBM settings"
        if found.refused:
            raise ValueError(f"{lacks}: {', '.join(found.refused)}.")
        if found.left_out:
            warn(f"{lacks}, and leaves them out: {', '.join(found.left_out)}.")
        arguments = found.arguments
        # A subclass's constructor may lack the parameters that the dict leaves at their default.
        defaults = LIGHTGBM_DEFAULTS | {"scoring": "loss"}
        for name in defaults.keys() - inspect.signature(cls).parameters.keys():
            if arguments.get(name) == defaults[name]:
                del arguments[name]
        return cls(**arguments)

    @explaining_other_names
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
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
            Targets. A regressor takes several as (n_samples, n_targets), and a classifier takes a
            column of 0 and 1 for each of several labels. `SilvicSurvival` takes events and times.
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's loss. A row of weight zero is as if absent.
        groups : array-like of shape (n_samples,), default=None
            Rows that belong together, such as one customer's. `level_statistics` and `word_model`
            then give a training row only what other groups show.
        X_val, y_val, sample_weight_val : default=None
            Validation data, in the same forms. For several sets, give dicts by name: the first set
            decides when to stop. See `early_stopping`.
        init_score, init_score_val : array-like, default=None
            Offsets to the raw scores, one a row or one for each row and output. They are not part
            of the model, so pass them to the prediction methods and `score` too, or use
            `offset_column` instead.
        callback : callable, default=None
            Called as `callback(iteration, validation_score)` after each iteration, counted from
            1. The score is None without validation. A true result stops the fit.
        """
        return self._fit(
            Inputs(X, y, sample_weight, init_score, groups=groups),
            Inputs(X_val, y_val, sample_weight_val, init_score_val),
            callback,
        )

    @wraps(BaseEstimator.set_params)
    def set_params(self, **params: Any) -> Any:
        try:
            return super().set_params(**params)
        except ValueError as error:
            known = self.get_params(deep=False)
            if advice := advise([name for name in params if name not in known], known):
                raise ValueError(f"{error} {advice}") from None
            raise

    def _fit(self, data: Inputs, validation: Inputs, callback: Callback | None) -> Self:
        start = self._fitted() if self.warm_start and self.__sklearn_is_fitted__() else None
        settings = self._settings(start)
        listeners: list[Listener] = [Printer(settings)] if settings.verbose > 0 else []
        if callback is not None:
            listeners.append(Caller(callback))
        run = self._run(settings, data, validation_sets(validation), start)
        model = fit_with_hooks(self, lambda hooks: boost(settings, run, listeners + hooks))
        self.__dict__ = self._attributes_with(model)
        return self

    def _settings(self, start: FittedModel | None = None) -> Settings:
        """Check the parameters, and draw the seed. `start` is the model of a warm start."""
        self._validate_params()
        if start is not None and self.n_estimators < start.trees.n_iterations:
            raise ValueError(
                f"n_estimators={self.n_estimators} is less than the {start.trees.n_iterations} "
                "iterations that warm_start=True continues from."
            )
        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        elif start is not None:
            seed = start.settings.seed  # which keeps the validation split too
        elif isinstance(self.random_state, np.random.Generator):
            seed = int(self.random_state.integers(2**32))
        else:
            seed = int(check_random_state(self.random_state).randint(2**32, dtype=np.uint32))
        return Settings(self._task, seed, **{name: getattr(self, name) for name in self._declared})

    def _run(
        self,
        settings: Settings,
        data: Inputs,
        validation: dict[str, Inputs],
        start: FittedModel | None,
    ) -> Run:
        schema, classes = (start.schema, start.classes) if start else (None, None)
        problem = completed(
            Reader(settings, schema, classes).read(data, validation), settings, schema
        )
        return Training(settings, problem, start, self._score_model)

    def _score_model(
        self, model: FittedModel, scorer: Any, X: Any, y: Any, **metadata: Any
    ) -> float:
        estimator = self._with(model)
        return float(check_scoring(estimator, scorer)(estimator, X, y, **metadata))
