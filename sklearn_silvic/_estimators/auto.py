"""SilvicAutoRegressor and SilvicAutoClassifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._estimators.stored import StoredEstimator
from sklearn_silvic._fitting.tuning import Choice, choose
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic._settings.declaration import same_as, with_parameters
from sklearn_silvic._settings.losses import Differentiate
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import (
    ClassifierParameters,
    RegressorParameters,
    SharedParameters,
)
from sklearn_silvic._types import Floats

_COPIED = ("n_features_in_", "feature_names_in_", "classes_")


@with_parameters
class _Auto(StoredEstimator):
    _kind: ClassVar[type[BaseSilvic]]

    categorical_features: Any = same_as(SharedParameters, "categorical_features")
    monotone_constraints: Any = same_as(SharedParameters, "monotone_constraints")
    interaction_constraints: Any = same_as(SharedParameters, "interaction_constraints")
    device: str = same_as(SharedParameters, "device")
    n_jobs: int | None = same_as(SharedParameters, "n_jobs")
    verbose: int = same_as(SharedParameters, "verbose")
    random_state: int | np.random.RandomState | np.random.Generator | None = same_as(
        SharedParameters, "random_state"
    )

    def _ordinary(self, choice: Choice) -> BaseSilvic:
        return self._kind(**{name: getattr(self, name) for name in self._declared} | choice)

    @explaining_other_names
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> Self:
        """Choose settings on held-out rows, then fit on all rows.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features. NaN and nulls are missing values.
        y : array-like of shape (n_samples,)
            Targets. A regressor takes several as (n_samples, n_targets).
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's loss. A row of weight zero is as if absent.
        init_score : array-like, default=None
            Offsets to the raw scores. Pass them to the prediction methods too.
        """
        settings = self._ordinary({})._settings()
        choice = choose(settings, Inputs(X, y, sample_weight, init_score))
        best = self._ordinary(choice | {"random_state": settings.seed})
        fitted = vars(best.fit(X, y, sample_weight, init_score=init_score))
        self.__dict__ = self._attributes_after_fit(
            {name: fitted[name] for name in _COPIED if name in fitted}
            | {"best_estimator_": best, "best_params_": choice}
        )
        return self

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        return dict(self._best().categories_)

    @property
    def feature_importances_(self) -> Floats:
        return np.asarray(self._best().feature_importances_)

    def predict_contributions(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s SHAP values."""
        return np.asarray(self._best().predict_contributions(X, init_score=init_score))

    def predict_interactions(self, X: Any) -> Floats:
        """Return `best_estimator_`'s SHAP interaction values."""
        return np.asarray(self._best().predict_interactions(X))

    def explain(self, X: Any, *, init_score: Any = None) -> Any:
        """Return `best_estimator_`'s SHAP values as a `shap.Explanation`."""
        return self._best().explain(X, init_score=init_score)

    def __sklearn_tags__(self) -> Tags:
        return self._ordinary({}).__sklearn_tags__()


@with_parameters
class SilvicAutoRegressor(RegressorMixin, RegressorParameters, _Auto):  # type: ignore[misc]
    """A `SilvicRegressor` that chooses its own settings by validation inside `fit`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    best_estimator_ : SilvicRegressor
        The model, fitted on all rows.
    best_params_ : dict
        The settings chosen. Empty for under 200 rows, which get the ordinary defaults.
    n_features_in_, feature_names_in_, categories_, feature_importances_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_silvic import SilvicAutoRegressor
    >>> model = SilvicAutoRegressor().fit(*load_diabetes(return_X_y=True))
    >>> "learning_rate" in model.best_params_
    True
    """

    _kind, _task = SilvicRegressor, "regressor"

    def predict(self, X: Any, *, raw_score: bool = False, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s predictions."""
        return np.asarray(self._best().predict(X, raw_score=raw_score, init_score=init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return `best_estimator_`'s R², or its D² for a list of quantiles."""
        return float(self._best().score(X, y, sample_weight))


@with_parameters
class SilvicAutoClassifier(ClassifierMixin, _Auto):  # type: ignore[misc]
    """A `SilvicClassifier` that chooses its own settings by validation inside `fit`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    best_estimator_ : SilvicClassifier
        The model, fitted on all rows.
    best_params_ : dict
        The settings chosen. Empty for under 200 rows, which get the ordinary defaults.
    classes_, n_features_in_, feature_names_in_, categories_, feature_importances_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn_silvic import SilvicAutoClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> SilvicAutoClassifier().fit(X, y).predict_proba(X).shape
    (569, 2)
    """

    _kind, _task = SilvicClassifier, "classifier"

    objective: str | Differentiate = same_as(ClassifierParameters, "objective")
    class_weight: dict[Any, float] | str | None = same_as(ClassifierParameters, "class_weight")

    def predict(self, X: Any, *, init_score: Any = None) -> NDArray[Any]:
        """Return `best_estimator_`'s most probable classes."""
        return np.asarray(self._best().predict(X, init_score=init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return `best_estimator_`'s accuracy."""
        return float(self._best().score(X, y, sample_weight))

    def predict_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s probabilities."""
        return np.asarray(self._best().predict_proba(X, init_score=init_score))

    def predict_log_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return their logarithms."""
        return np.asarray(self._best().predict_log_proba(X, init_score=init_score))

    def decision_function(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s raw scores."""
        return np.asarray(self._best().decision_function(X, init_score=init_score))
