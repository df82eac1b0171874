"""SilvicRegressor."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_scalar

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic, given_offsets
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_numbers, read_weights
from sklearn_silvic._model import outputs
from sklearn_silvic._model.history import History
from sklearn_silvic._settings.declaration import with_parameters
from sklearn_silvic._settings.losses import REGRESSION_LOSSES, has_shape
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import RegressorParameters
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats


@with_parameters
class SilvicRegressor(RegressorMixin, RegressorParameters, BaseSilvic):  # type: ignore[misc]
    """Gradient boosted trees for regression.

    Parameters
    ----------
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

    @explaining_other_names
    def predict(
        self, X: Any, *, return_std: bool = False, raw_score: bool = False, init_score: Any = None
    ) -> Any:
        """Predict the target.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        return_std : bool, default=False
            Return each row's standard deviation too. It needs `objective="normal"`.
        raw_score : bool, default=False
            Return the sum of the trees, before the exponential or the sorting of quantiles.
        init_score : array-like, default=None
            Offsets to the raw scores, as in `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Predictions, with a column for each target or for each of a list of quantiles.
        std : ndarray of shape (n_samples,)
            Only with `return_std=True`.
        """
        if return_std:
            if raw_score:
                raise ValueError("return_std=True cannot be combined with raw_score=True.")
            both = self._compute(outputs.deviations, X, init_score=init_score)
            return both[:, 0], both[:, 1]
        return self._compute(outputs.predictions, X, init_score=init_score, raw_score=raw_score)

    def staged_predict(
        self, X: Any, *, raw_score: bool = False, init_score: Any = None
    ) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        return self._compute_stages(
            outputs.predictions, X, init_score=init_score, raw_score=raw_score
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return R², or for a list of quantiles D²: the share of the mean pinball loss explained.

        For an objective with `links`, R² is that of the first output.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            True values.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights.
        init_score : array-like, default=None
            Offsets to the raw scores. A model that was fitted with them needs them.

        Returns
        -------
        score : float
            1 for perfect predictions, and 0 for the best constants.
        """
        model = self._fitted()
        if model.trees.link.curve != _core.Curve.sorted:
            predicted = self.predict(X, **given_offsets(init_score))
            if model.lightgbm_objective == "declared" and predicted.ndim == 2:
                predicted = predicted[:, 0]
            return float(r2_score(as_array(y), predicted, sample_weight=sample_weight))
        scores = model.raw_scores(X, count_threads(self.n_jobs), init_score)
        n_rows = scores.shape[1]
        weights = read_weights(sample_weight, "sample_weight", n_rows)
        sample = Sample.of_weighted_rows(X, read_numbers(y, "y", n_rows), weights=weights)
        pinball = sample.objective(model.settings.loss(), 1)
        scores = scores[:, sample.rows]
        loss = pinball.mean_loss(scores)
        scores[:] = pinball.best_constant(1, np.zeros_like(scores)).intercept[:, None]
        null_loss = pinball.mean_loss(scores)
        return 1 - loss / null_loss if null_loss else float(loss == 0)

    def select_output(self, k: int) -> Self:
        """Return one target's or one quantile's trees as an ordinary fitted estimator.

        A quantile's predictions are no longer sorted against the others'.
        """
        model = self._fitted()
        if has_shape(model.lightgbm_objective):
            raise ValueError("select_output needs several targets or quantiles.")
        check_scalar(k, "k", Integral, min_val=0, max_val=model.trees.n_outputs - 1)
        changes = {}
        if model.trees.link.curve == _core.Curve.sorted:
            changes["quantile"] = model.settings.loss().parameters[k]
        history = History(model.history.n_iterations, model.history.device)
        model = replace(model, settings=model.settings.replace(**changes), history=history)
        one = self._with(replace(model, trees=model.trees.output(k), known_scores=None))
        one.__dict__.update(changes)
        return one

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = isinstance(self.quantile, Real) and self.objective not in (
            "mape",
            "normal",
        )
        limited = [name for name, kind in REGRESSION_LOSSES.items() if kind.domain != "any"]
        tags.target_tags.positive_only = self.objective in limited
        return tags
