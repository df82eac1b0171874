"""SilvicRanker."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from sklearn.utils import Tags

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._fitting.progress import Callback
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.targets import read_queries, read_relevance, read_weights
from sklearn_silvic._model import outputs
from sklearn_silvic._settings.declaration import with_parameters
from sklearn_silvic._settings.other_names import explaining_other_names
from sklearn_silvic._settings.parameters import RankerParameters
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats


@with_parameters
class SilvicRanker(RankerParameters, BaseSilvic):
    """Gradient boosted trees that order the rows of each query by relevance.

    Early stopping holds out whole queries, and `scoring="loss"` is the NDCG that `score` returns.
    A callable `scoring` is given `qid` as a keyword, with the ids numbered in sorted order.

    Parameters
    ----------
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
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["qid", "qid_val", "X_val", "y_val", "sample_weight_val", "init_score_val"], True
    )
    __metadata_request__score: ClassVar = {"qid": True}

    @explaining_other_names
    def fit(  # type: ignore[override]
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
            Relevance, from 0 up. `label_gain` says what each grade is worth.
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on each row's gradient. A row of weight zero is as if absent.
        qid : array-like of shape (n_samples,)
            Each row's query. A query's rows need not be together. Required.
        X_val, y_val, sample_weight_val, qid_val : default=None
            Validation data, in the same forms, or dicts of them by name. See `early_stopping`.
        init_score, init_score_val : array-like of shape (n_samples,), default=None
            Offsets to the scores. They are not part of the model, so pass them to `predict` too.
        callback : callable, default=None
            Called as `callback(iteration, validation_score)` after each iteration, counted from
            1. The score is None without validation. A true result stops the fit.
        """
        return self._fit(
            Inputs(X, y, sample_weight, init_score, qid),
            Inputs(X_val, y_val, sample_weight_val, init_score_val, qid_val),
            callback,
        )

    @explaining_other_names
    def predict(self, X: Any, *, init_score: Any = None) -> Floats:
        """Return a score for each row. Within a query, higher means more relevant."""
        return self._compute(outputs.predictions, X, init_score=init_score)

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[Floats]:
        """Yield the result of `predict` after each iteration."""
        return self._compute_stages(outputs.predictions, X, init_score=init_score)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None, init_score: Any = None
    ) -> float:
        """Return the mean NDCG at `ndcg_at` over the queries.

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
        init_score : array-like, default=None
            Offsets to the raw scores. A model that was fitted with them needs them.

        Returns
        -------
        ndcg : float
            Rows of equal score share their gains, and a query with no relevant row counts as 1.
        """
        model, n_threads = self._fitted(), count_threads(self.n_jobs)
        scores = model.raw_scores(X, n_threads, init_score)
        n_rows = scores.shape[1]
        weights = read_weights(sample_weight, "sample_weight", n_rows)
        y = read_relevance(y, "y", n_rows, weights, loss := model.settings.loss())
        queries = read_queries(qid, "qid", n_rows)
        sample = Sample.of_weighted_rows(X, y, weights=weights, queries=queries)
        return -sample.objective(loss, n_threads).mean_loss(scores[:, sample.rows])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = True
        return tags
