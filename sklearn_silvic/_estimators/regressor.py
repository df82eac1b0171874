"""SilvicRegressor."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.docs import with_shared_docs
from sklearn_silvic._fitting.losses import Differentiate, Loss, by_row
from sklearn_silvic._fitting.params import CONSTRAINTS
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import MAX_OUTPUTS, read_numbers, read_weights
from sklearn_silvic._types import Floats

# The core's name for each loss, then LightGBM's spellings.
_SPELLINGS = """
squared_error regression regression_l2 l2 mean_squared_error mse
squared_error l2_root root_mean_squared_error rmse
absolute_error regression_l1 l1 mean_absolute_error mae
huber
quantile
poisson
gamma
tweedie
"""
_OBJECTIVES = {name: line.split()[0] for line in _SPELLINGS.splitlines() for name in line.split()}


@with_shared_docs
class SilvicRegressor(RegressorMixin, BaseSilvic):  # type: ignore[misc]
    """Gradient boosted trees for regression.

    Parameters
    ----------
    objective : str or callable, default="squared_error"
        The loss: "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma",
        "tweedie", or LightGBM's name for one of them. A callable `(y, raw) -> (gradient, hessian)`
        returns unweighted values in the shape of `raw`.
    quantile : float or list of float, default=0.5
        For "quantile". With an ascending list, predictions have a column for each and never cross.
    huber_delta : float, default=1.0
        For "huber": the error, in the units of y, beyond which the loss is linear.
    tweedie_variance_power : float, default=1.5
        For "tweedie": from 1, which is Poisson, up to 2, which would be gamma.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_silvic import SilvicRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> SilvicRegressor(path_smooth=10).fit(X, y).predict(X).shape
    (442,)
    """

    _task = "regressor"
    _parameter_constraints: ClassVar = {
        **CONSTRAINTS,
        "objective": [StrOptions(set(_OBJECTIVES)), callable],
        "quantile": [Interval(Real, 0, 1, closed="neither"), "array-like"],
        "huber_delta": [Interval(Real, 0, None, closed="neither")],
        "tweedie_variance_power": [Interval(Real, 1, 2, closed="left")],
    }

    objective: str | Differentiate
    quantile: Any
    huber_delta: float
    tweedie_variance_power: float

    def __init__(
        self,
        *,
        objective: str | Differentiate = "squared_error",
        quantile: Any = 0.5,
        huber_delta: float = 1.0,
        tweedie_variance_power: float = 1.5,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float | str = "auto",
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | str = "auto",
        max_delta_step: float | str = "auto",
        extra_trees: bool = False,
        extra_seed: int = 6,
        path_smooth: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int = 1,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        subsample_for_bin: int = 200_000,
        categorical_features: Any = "from_dtype",
        cat_smooth: float | str = "auto",
        cat_l2: float | str = "auto",
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int | str = "auto",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        gradient_bits: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        tol: float = 1e-7,
        scoring: Any = "loss",
        warm_start: bool = False,
        importance_type: str = "gain",
        device: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self._store_params(locals())

    def _read_targets(
        self, y: Any, n_rows: int, sample_weight: Floats | None, *, name: str, reset: bool
    ) -> Floats:
        numbers = read_numbers(y, name, n_rows, allow_2d=True)
        described = self._describe_loss()
        if (n_outputs := described.count_outputs(numbers)) > MAX_OUTPUTS:
            raise ValueError(
                f"The model would have {n_outputs:,} outputs, one for each column of {name} or "
                f"each quantile, and the limit is {MAX_OUTPUTS:,}."
            )
        loss = described.name
        if loss == "sorted_quantiles":
            self._fitted_quantiles = self._quantiles()
        if loss == "sorted_quantiles" and numbers.ndim == 2:
            raise ValueError(f"A list of quantiles needs one target, but {name} has several.")
        if loss in ("poisson", "gamma", "tweedie"):
            least = (numbers if sample_weight is None else numbers[sample_weight > 0]).min(
                initial=1
            )
            if least < 0 or (least == 0 and loss == "gamma"):
                allowed = "positive" if loss == "gamma" else "non-negative"
                raise ValueError(f'objective="{loss}" needs {allowed} {name}, but it has {least}.')
        return numbers

    def _quantiles(self) -> tuple[float, ...]:
        given = [self.quantile] if isinstance(self.quantile, Real) else list(self.quantile)
        inside = all(isinstance(q, Real) and 0 < float(q) < 1 for q in given)
        if not given or not inside or given != sorted(set(given)):
            raise ValueError(
                f"quantile must hold ascending numbers between 0 and 1, not {self.quantile!r}."
            )
        return tuple(map(float, given))

    def _describe_loss(self) -> Loss:
        is_single = isinstance(self.quantile, Real)
        if self.objective == "quantile":
            return Loss("quantile" if is_single else "sorted_quantiles", 0, self._quantiles())
        if not is_single or self.quantile != 0.5:
            raise ValueError(
                f'quantile={self.quantile!r} needs objective="quantile", not {self.objective!r}.'
            )
        if callable(self.objective):
            return Loss("squared_error", custom=self.objective)
        name = _OBJECTIVES[self.objective]
        parameters = {"huber": (self.huber_delta,), "tweedie": (self.tweedie_variance_power,)}
        return Loss(name, 0, parameters.get(name, ()))

    def _has_quantile_columns(self) -> bool:
        return self._model.link.curve == _core.Curve.sorted

    def _finish(self, scores: Floats, raw_score: bool, n_iterations: int = 0) -> Floats:
        scores = scores if raw_score else self._linked(scores, n_iterations)
        return np.ascontiguousarray(scores.T) if self._has_quantile_columns() else by_row(scores)

    def predict(self, X: Any, *, raw_score: bool = False, init_score: Any = None) -> Floats:
        """Predict the target.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        raw_score : bool, default=False
            Return the sum of the trees, before the exponential or the sorting of quantiles.
        init_score : array-like, default=None
            Offsets to the raw scores, as in `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Predictions, with a column for each target or for each of a list of quantiles.
        """
        return self._finish(self._raw_scores(X, init_score), raw_score)

    def staged_predict(
        self, X: Any, *, raw_score: bool = False, init_score: Any = None
    ) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        for scores, n_iterations in self._staged_raw_scores(X, init_score):
            yield self._finish(scores, raw_score, n_iterations)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or for a list of quantiles D²: the share of the mean pinball loss explained.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            True values.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights.

        Returns
        -------
        score : float
            1 for perfect predictions, and 0 for the best constants.
        """
        check_is_fitted(self)
        if not self._has_quantile_columns():
            return float(super().score(X, y, sample_weight))
        scores = self._raw_scores(X)
        n_rows = scores.shape[1]
        weights = read_weights(sample_weight, "sample_weight", n_rows)
        sample = Sample.of_weighted_rows(X, read_numbers(y, "y", n_rows), weights=weights)
        pinball = Loss("sorted_quantiles", 0, self._fitted_quantiles).on(sample, 1)
        scores = scores[:, sample.rows]
        loss = pinball.mean_loss(scores)
        scores[:] = pinball.constant_model(1, np.zeros_like(scores)).intercept[:, None]
        null_loss = pinball.mean_loss(scores)
        return 1 - loss / null_loss if null_loss else float(loss == 0)

    def select_output(self, k: int) -> Self:
        """Return one target's or one quantile's trees as an ordinary fitted estimator.

        A quantile's predictions are no longer sorted against the others'.
        """
        check_is_fitted(self)
        check_scalar(k, "k", Integral, min_val=0, max_val=self._model.n_outputs - 1)
        one = copy(self)
        if self._has_quantile_columns():
            one.quantile = self._fitted_quantiles[k]
        one._model, one._known_scores = self._model.output(k), None
        one._record_run(self.n_iter_, self.device_, [], [])
        return one

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = isinstance(self.quantile, Real)
        tags.target_tags.positive_only = self.objective in ("poisson", "gamma", "tweedie")
        return tags
