"""SilvicAutoRegressor and SilvicAutoClassifier."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.docs import with_docs_of
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._estimators.tuning import Search, Settings, first_settings
from sklearn_silvic._fitting.losses import Differentiate
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic._model.state import StoredEstimator
from sklearn_silvic._types import Floats

_COPIED = ("n_features_in_", "feature_names_in_", "classes_")


class _Auto(StoredEstimator):
    _kind: ClassVar[type[BaseSilvic]]
    verbose: int

    def _ordinary(self, settings: Settings) -> BaseSilvic:
        return self._kind(**self.get_params(deep=False) | settings)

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

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._ordinary({})._validate_params()

        def fit(settings: Settings, sample_weight: Any = sample_weight, **more: Any) -> BaseSilvic:
            model = self._ordinary({"verbose": 0} | settings | more)
            return model.fit(X, y, sample_weight, init_score=init_score)

        # This checks the data and draws the seed.
        probe = fit({"n_estimators": 1, "num_leaves": 2})
        features, sample = probe._read(Inputs(X, y, sample_weight), "", reset=False)
        weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        has_link = probe._model.link.curve not in (_core.Curve.identity, _core.Curve.sorted)
        start = first_settings(weights, has_own_penalty=has_link or callable(probe.objective))

        trial: Callable[[Settings], BaseSilvic] = fit
        # Scores leave out class weights, so the search gets them as sample weights, unless a weight
        # of 0 would then take a class away.
        if getattr(self, "class_weight", None) and len(np.unique(sample.y)) == len(probe.classes_):
            of_each_row = np.zeros(features.n_rows)
            of_each_row[sample.rows] = weights
            trial = partial(fit, sample_weight=of_each_row, class_weight=None)
        settings = Search(trial, probe, self.verbose).run(start)
        best = fit(settings | {"random_state": probe._seed, "verbose": self.verbose})
        self.best_estimator_, self.best_params_ = best, settings
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: vars(best)[name] for name in _COPIED if name in vars(best)})
        return self

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def feature_importances_(self) -> Floats:
        return np.asarray(self._best().feature_importances_)

    def predict_contributions(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s SHAP values."""
        return np.asarray(self._best().predict_contributions(X, init_score=init_score))

    def __sklearn_tags__(self) -> Tags:
        return self._ordinary({}).__sklearn_tags__()


@with_docs_of(SilvicRegressor)
class SilvicAutoRegressor(RegressorMixin, _Auto):  # type: ignore[misc]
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
    n_features_in_, feature_names_in_, feature_importances_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_silvic import SilvicAutoRegressor
    >>> model = SilvicAutoRegressor().fit(*load_diabetes(return_X_y=True))
    >>> "learning_rate" in model.best_params_
    True
    """

    _kind = SilvicRegressor

    def __init__(
        self,
        *,
        objective: str | Differentiate = "squared_error",
        quantile: Any = 0.5,
        huber_delta: float = 1.0,
        tweedie_variance_power: float = 1.5,
        categorical_features: Any = "from_dtype",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    def predict(self, X: Any, *, raw_score: bool = False, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s predictions."""
        return np.asarray(self._best().predict(X, raw_score=raw_score, init_score=init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return `best_estimator_`'s R², or its D² for a list of quantiles."""
        return float(self._best().score(X, y, sample_weight))


@with_docs_of(SilvicClassifier)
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
    classes_, n_features_in_, feature_names_in_, feature_importances_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn_silvic import SilvicAutoClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> SilvicAutoClassifier().fit(X, y).predict_proba(X).shape
    (569, 2)
    """

    _kind = SilvicClassifier

    def __init__(
        self,
        *,
        objective: str | Differentiate = "log_loss",
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: Any = "from_dtype",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    def predict(self, X: Any, *, init_score: Any = None) -> NDArray[Any]:
        """Return `best_estimator_`'s most probable classes."""
        return np.asarray(self._best().predict(X, init_score=init_score))

    def predict_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s probabilities."""
        return np.asarray(self._best().predict_proba(X, init_score=init_score))

    def predict_log_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return their logarithms."""
        return np.asarray(self._best().predict_log_proba(X, init_score=init_score))

    def decision_function(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s raw scores."""
        return np.asarray(self._best().decision_function(X, init_score=init_score))
