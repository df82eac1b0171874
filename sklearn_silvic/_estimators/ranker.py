"""SilvicRanker."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._estimators.docs import with_shared_docs
from sklearn_silvic._fitting.losses import Loss, by_row
from sklearn_silvic._fitting.params import CONSTRAINTS
from sklearn_silvic._fitting.progress import Callback
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.targets import read_numbers, read_queries, read_weights
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

_MAX_RELEVANCE = 31


@with_shared_docs
class SilvicRanker(BaseSilvic):
    """Gradient boosted trees that order the rows of each query by relevance.

    Early stopping holds out whole queries, and `scoring="loss"` is the NDCG that `score` returns.
    A callable `scoring` is given `qid` as a keyword, with the ids numbered in sorted order.

    Parameters
    ----------
    objective : {"lambdarank"}, default="lambdarank"
        LambdaRank for NDCG, on the pairs that have a row among a query's top 30.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_silvic import SilvicRanker
    >>> X = np.random.default_rng(0).random((600, 3))
    >>> relevance, qid = np.floor(4 * X[:, 0]), np.arange(600) % 30
    >>> SilvicRanker().fit(X, relevance, qid=qid).score(X, relevance, qid=qid)
    1.0
    """

    _task = "ranker"
    _parameter_constraints: ClassVar = {
        **CONSTRAINTS,
        "objective": [StrOptions({"lambdarank"})],
        "scoring": [StrOptions({"loss"}), callable, None],
    }
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["qid", "qid_val", "X_val", "y_val", "sample_weight_val", "init_score_val"], True
    )
    __metadata_request__score: ClassVar = {"qid": True}

    def __init__(
        self,
        *,
        objective: str = "lambdarank",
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
        relevance = read_numbers(y, name, n_rows)
        present = relevance if sample_weight is None else relevance[sample_weight > 0]
        if ((present < 0) | (present > _MAX_RELEVANCE)).any():
            raise ValueError(
                f"{name} must hold grades of relevance from 0 to {_MAX_RELEVANCE}, but ranges from "
                f"{present.min()} to {present.max()}. Each grade doubles a row's worth."
            )
        return relevance

    def _read_queries(self, qid: Any, name: str, n_rows: int) -> NDArray[np.intp]:
        return read_queries(qid, name, n_rows)

    def _describe_loss(self) -> Loss:
        return Loss("lambdarank")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        qid_val: Any = None,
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
            Relevance, from 0 to 31. A row's gain is `2**y - 1`.
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's gradient. A row of weight zero is as if absent.
        qid : array-like of shape (n_samples,)
            Each row's query. A query's rows need not be together. Required.
        X_val, y_val, sample_weight_val, qid_val : default=None
            Validation data, in the same forms. See `early_stopping`.
        init_score, init_score_val : array-like of shape (n_samples,), default=None
            Offsets to the scores. They are not part of the model, so pass them to `predict` too.
        callback : callable, default=None
            Called as `callback(iteration, validation_score)` after each iteration, counted from
            1. The score is None without validation. A true result stops the fit.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(
            Inputs(X, y, sample_weight, init_score, qid),
            Inputs(X_val, y_val, sample_weight_val, init_score_val, qid_val),
            callback,
        )

    def predict(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return a score for each row. Within a query, higher means more relevant.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        init_score : array-like of shape (n_samples,), default=None
            Offsets, as in `fit`.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Only their order within a query has a meaning.
        """
        return by_row(self._linked(self._raw_scores(X, init_score)))

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        for scores, n_iterations in self._staged_raw_scores(X, init_score):
            yield by_row(self._linked(scores, n_iterations))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None) -> float:
        """Return the mean NDCG at 10 over the queries.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Features.
        y : array-like of shape (n_samples,)
            Relevance.
        sample_weight : array-like of shape (n_samples,), default=None
            A query weighs the mean of its rows' positive weights.
        qid : array-like of shape (n_samples,)
            Each row's query. Required.

        Returns
        -------
        ndcg : float
            Rows of equal score share their gains, and a query with no relevant row counts as 1.
        """
        scores = self._raw_scores(X)
        n_rows = scores.shape[1]
        weights = read_weights(sample_weight, "sample_weight", n_rows)
        y = self._read_targets(y, n_rows, weights, name="y", reset=False)
        queries = self._read_queries(qid, "qid", n_rows)
        sample = Sample.of_weighted_rows(X, y, weights=weights, queries=queries)
        objective = self._describe_loss().on(sample, count_threads(self.n_jobs))
        return -objective.mean_loss(scores[:, sample.rows])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = True
        return tags
