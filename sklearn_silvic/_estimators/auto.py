"""SilvicAutoRegressor and SilvicAutoClassifier."""

import os
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer_names
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._estimators.stored import StoredEstimator
from sklearn_silvic._fitting.auto.fits import Choice
from sklearn_silvic._fitting.auto.folds import make_folds
from sklearn_silvic._fitting.auto.search import Outcome, Search
from sklearn_silvic._fitting.auto.trials import EFFORTS
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs, validation_sets
from sklearn_silvic._settings.declaration import parameter, same_as, with_parameters
from sklearn_silvic._settings.losses import Differentiate
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import (
    ClassifierParameters,
    RegressorParameters,
    SharedParameters,
)
from sklearn_silvic._settings.scorings import VALIDATION
from sklearn_silvic._types import Floats

_COPIED = ("n_features_in_", "feature_names_in_", "classes_")
_ATTRIBUTES = """\
best_estimator_ : estimator
    The model, fitted on all rows, as an ordinary estimator. A blend is one such model too.
best_params_ : dict
    The settings chosen. For a blend, those of the largest part that has no additive start. If every
    part has one, those of the best trial without one. Empty for under 200 rows, which get the
    ordinary defaults.
blend_ : list of dict
    The "weight", "params" and "pair_features" of each part of the model, the largest first. A
    weighted sum is listed among the pair features. A part with an additive start lists its features
    under "additive_start".
history_ : dict
    `history_["split 1"][score]` is the best trial's validation score by iteration on that split.
    Trials with an additive start don't count here.
n_features_in_, feature_names_in_, categories_, feature_importances_
    Those of `best_estimator_`."""


def _describe(outcome: Outcome) -> dict[str, Any]:
    schema = outcome.model.schema
    titles = schema.feature_titles()
    formulas = titles[schema.n_features - len(schema.formulas) :]
    models = outcome.best_trial.models if outcome.best_trial else []
    return {
        "best_params_": outcome.params,
        "blend_": [
            {"weight": weight, "params": own.choice, "pair_features": formulas[: len(own.formulas)]}
            | ({"additive_start": [titles[j] for j in own.effects]} if own.effects else {})
            for own, weight in outcome.members
        ],
        "history_": {
            f"split {k}": model.history.by_set_and_score()[VALIDATION]
            for k, model in enumerate(models, 1)
        },
    }


@with_parameters
class AutoEstimator(StoredEstimator):
    _attribute_docs = _ATTRIBUTES
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["X_val", "y_val", "sample_weight_val", "init_score_val"], True
    )
    _kind: ClassVar[type[BaseSilvic]]

    # fmt: off
    effort: str = parameter([StrOptions(set(EFFORTS))], default="normal", doc="""
        "normal" gives one ordinary model. "high" takes several times as long: it also tries linear
        leaves, pair features, a weighted sum and an additive start, and blends the best models.
        Save those with pickle or joblib.""")
    cv: Any = parameter(["cv_object"], default=None, doc="""
        How rows are held out: a number of folds, a scikit-learn splitter such as
        `TimeSeriesSplit()`, or a list of splits. None holds out random rows, or whole `groups`.""")
    scoring: Any = parameter(
        [StrOptions({"loss", *get_scorer_names()}), callable, None], default="loss", doc="""
        The one score that the search aims at: "loss" for the training loss, any scikit-learn
        scorer, or None for the `score` method.""")
    # fmt: on
    categorical_features: Any = same_as(SharedParameters, "categorical_features")
    derive_features: bool = same_as(SharedParameters, "derive_features")
    text_features: Any = same_as(SharedParameters, "text_features")
    offset_column: str | int | None = same_as(SharedParameters, "offset_column")
    unseen_missing: str = same_as(SharedParameters, "unseen_missing")
    monotone_constraints: Any = same_as(SharedParameters, "monotone_constraints")
    interaction_constraints: Any = same_as(SharedParameters, "interaction_constraints")
    device: str = same_as(SharedParameters, "device")
    n_jobs: int | None = same_as(SharedParameters, "n_jobs")
    verbose: int = same_as(SharedParameters, "verbose")
    random_state: int | np.random.RandomState | np.random.Generator | None = same_as(
        SharedParameters, "random_state"
    )

    def _ordinary(self, choice: Choice) -> BaseSilvic:
        shared = self._declared.keys() & self._kind._declared.keys()
        return self._kind(**{name: getattr(self, name) for name in shared} | choice)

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
    ) -> Self:
        """Choose settings on held-out rows, then fit on all rows of X.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features. NaN and nulls are missing values.
        y : array-like of shape (n_samples,)
            Targets. A regressor takes several as (n_samples, n_targets).
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's loss. A row of weight zero is as if absent.
        groups : array-like of shape (n_samples,), default=None
            Rows that belong together, such as one customer's. They are held out together.
        X_val, y_val, sample_weight_val : default=None
            One set of rows to choose the settings on, in place of `cv`. No tree is fitted to them.
        init_score, init_score_val : array-like, default=None
            Offsets to the raw scores. Pass them to the prediction methods and `score` too.
        """
        self._validate_params()
        ordinary, data = self._ordinary({}), Inputs(X, y, sample_weight, init_score, groups=groups)
        settings = ordinary._settings()
        sets = validation_sets(Inputs(X_val, y_val, sample_weight_val, init_score_val))
        if len(sets) > 1:
            raise ValueError(f"{type(self).__name__} takes one validation set, not {list(sets)}.")
        problem = Reader(settings).read(data, sets)
        n_splits = EFFORTS[self.effort].count_splits(problem)
        folds = make_folds(settings, problem, data, self.cv, n_splits)
        outcome = Search(settings, self.effort, problem, folds, ordinary._score_model).run()
        found = _describe(outcome)
        best = self._ordinary(found["best_params_"] | {"random_state": settings.seed})
        best = best._with(replace(outcome.model, settings=best._settings().recorded()))
        copied = {name: own for name, own in vars(best).items() if name in _COPIED}
        self.__dict__ = self._attributes_after_fit(copied | found | {"best_estimator_": best})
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

    def to_features(self, X: Any) -> Any:
        """Return the numerical matrix that the trees of `save_model`'s file read."""
        return self._best().to_features(X)

    def model_to_string(self) -> str:
        """Return the model in LightGBM's text format. Raise ValueError if that cannot hold it."""
        return str(self._best().model_to_string())

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write `model_to_string()` to a file. If that fails, an existing file stays as it was."""
        self._best().save_model(path)

    def to_lightgbm(self) -> Any:
        """Return the model as a `lightgbm.Booster`. Needs the lightgbm package."""
        return self._best().to_lightgbm()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "best_params_" in state:  # format 1 lacks these two
            whole = {"weight": 1, "params": state["best_params_"], "pair_features": []}
            state = {"blend_": [whole], "history_": {}} | state
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        return self._ordinary({}).__sklearn_tags__()


@with_parameters
class SilvicAutoRegressor(RegressorMixin, RegressorParameters, AutoEstimator):  # type: ignore[misc]
    """A `SilvicRegressor` that chooses its own settings by validation inside `fit`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_silvic import SilvicAutoRegressor
    >>> model = SilvicAutoRegressor().fit(*load_diabetes(return_X_y=True))
    >>> "learning_rate" in model.best_params_
    True
    """

    _kind, _task = SilvicRegressor, "regressor"

    def predict(
        self, X: Any, *, return_std: bool = False, raw_score: bool = False, init_score: Any = None
    ) -> Any:
        """Return `best_estimator_`'s predictions."""
        return self._best().predict(
            X, return_std=return_std, raw_score=raw_score, init_score=init_score
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return `best_estimator_`'s R², or its D² for a list of quantiles."""
        return float(self._best().score(X, y, sample_weight, init_score=init_score))


@with_parameters
class SilvicAutoClassifier(ClassifierMixin, AutoEstimator):  # type: ignore[misc]
    """A `SilvicClassifier` that chooses its own settings by validation inside `fit`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    {attributes}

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

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return `best_estimator_`'s accuracy."""
        return float(self._best().score(X, y, sample_weight, init_score=init_score))

    def predict_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s probabilities."""
        return np.asarray(self._best().predict_proba(X, init_score=init_score))

    def predict_log_proba(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return their logarithms."""
        return np.asarray(self._best().predict_log_proba(X, init_score=init_score))

    def decision_function(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return `best_estimator_`'s raw scores."""
        return np.asarray(self._best().decision_function(X, init_score=init_score))
