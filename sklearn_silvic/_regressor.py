"""SilvicRegressor."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import StrOptions

from sklearn_silvic._base import BaseSilvic
from sklearn_silvic._docs import with_shared_docs
from sklearn_silvic._params import CONSTRAINTS
from sklearn_silvic._targets import read_numbers
from sklearn_silvic._types import Floats

# Each accepted spelling, LightGBM's included, and the core's name for it.
_OBJECTIVES = dict.fromkeys(
    [
        "squared_error",
        "regression",
        "regression_l2",
        "l2",
        "mean_squared_error",
        "mse",
        "l2_root",
        "root_mean_squared_error",
        "rmse",
    ],
    "squared_error",
)


@with_shared_docs
class SilvicRegressor(RegressorMixin, BaseSilvic):  # type: ignore[misc]
    """Gradient boosted trees for regression.

    Parameters
    ----------
    objective : str, default="squared_error"
        The loss. LightGBM's names for it, such as "regression" and "l2", work too.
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
    _parameter_constraints: ClassVar = {**CONSTRAINTS, "objective": [StrOptions(set(_OBJECTIVES))]}

    objective: str

    def __init__(
        self,
        *,
        objective: str = "squared_error",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int | None = None,
        min_child_samples: int = 20,
        min_child_weight: float = 1e-3,
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        max_delta_step: float = 0.0,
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
        cat_smooth: float = 10.0,
        cat_l2: float = 10.0,
        max_cat_threshold: int = 32,
        max_cat_to_onehot: int = 4,
        min_data_per_group: int = 100,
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
    ) -> tuple[Floats, Floats | None]:
        return read_numbers(y, name, n_rows), sample_weight

    def _decode_targets(self, y: Floats) -> Floats:
        return y

    def _core_objective(self) -> tuple[str, int]:
        return _OBJECTIVES[self.objective], 0

    def predict(self, X: Any, *, raw_score: bool = False) -> Floats:
        """Predict the target.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        raw_score : bool, default=False
            Return the sum of the trees, before a link such as the exponential.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            Predictions.
        """
        scores = self._raw_scores(X)
        return _by_row(scores if raw_score else self._linked(scores))

    def staged_predict(self, X: Any, *, raw_score: bool = False) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        for scores, n_iterations in self._staged_raw_scores(X):
            yield _by_row(scores if raw_score else self._linked(scores, n_iterations))


def _by_row(scores: Floats) -> Floats:
    return scores.ravel() if len(scores) == 1 else np.ascontiguousarray(scores.T)
