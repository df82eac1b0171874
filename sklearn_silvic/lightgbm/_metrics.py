"""LightGBM's metrics, with its names and its constants."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score

from sklearn_silvic._types import Floats


def _pinball(y: Floats, p: Floats, alpha: float) -> Any:
    return np.maximum(alpha * (y - p), (alpha - 1) * (y - p))


def _huber(y: Floats, p: Floats, delta: float) -> Any:
    slope = np.minimum(abs(y - p), delta)
    return slope * (abs(y - p) - slope / 2)


def _log_loss(y: Floats, p: Floats) -> Any:
    return -xlogy(y, np.maximum(p, 1e-15)) - xlogy(1 - y, np.maximum(1 - p, 1e-15))


def _of_true_class(y: Floats, p: Floats) -> Any:
    return p[np.arange(len(y)), y.astype(np.intp)]


def _is_outranked(y: Floats, p: Floats, k: int) -> Any:
    return (p >= _of_true_class(y, p)[:, None]).sum(axis=1) > k


# Each row's value, from its target, its prediction and the settings.
_MEANS: dict[str, Callable[[Floats, Floats, dict[str, Any]], Any]] = {
    "l1": lambda y, p, _: abs(y - p),
    "l2": lambda y, p, _: (y - p) ** 2,
    "rmse": lambda y, p, _: (y - p) ** 2,
    "mape": lambda y, p, _: abs(y - p) / np.maximum(abs(y), 1),
    "quantile": lambda y, p, given: _pinball(y, p, given.get("alpha", 0.9)),
    "huber": lambda y, p, given: _huber(y, p, given.get("alpha", 0.9)),
    "poisson": lambda y, p, _: (safe := np.maximum(p, 1e-10)) - y * np.log(safe),
    "gamma": lambda y, p, _: y / p + np.log(p),
    "tweedie": lambda y, p, given: (
        (safe := np.maximum(p, 1e-10)) ** (2 - (rho := given.get("tweedie_variance_power", 1.5)))
        / (2 - rho)
        - y * safe ** (1 - rho) / (1 - rho)
    ),
    "binary_logloss": lambda y, p, _: _log_loss(y, p),
    "cross_entropy": lambda y, p, _: _log_loss(y, p),
    "binary_error": lambda y, p, _: (p > 0.5) != (y > 0),
    "multi_logloss": lambda y, p, _: -np.log(np.maximum(_of_true_class(y, p), 1e-15)),
    "multi_error": lambda y, p, given: _is_outranked(y, p, given.get("multi_error_top_k", 1)),
}
_HIGHER_IS_BETTER = {"auc": roc_auc_score, "average_precision": average_precision_score}
_HIGHER_IS_BETTER |= {"r2": r2_score}
NAMES = frozenset([*_MEANS, *_HIGHER_IS_BETTER, "ndcg"])


@dataclass(frozen=True)
class Scored:
    """One set's rows, after an iteration."""

    y: Floats
    predicted: Floats
    weights: Floats | None
    queries: Any  # each row's, ascending; None unless it is for ranking
    raw: Floats | None = None  # what a callable gets in place of predictions

    def _ndcg(self, given: dict[str, Any]) -> Iterator[tuple[str, float, bool]]:
        """Rows of equal score keep their order."""
        gains = given.get("label_gain")
        gains = 2**self.y - 1 if gains is None else np.take(gains, self.y.astype(np.intp))
        ranks = np.arange(len(gains)) - np.searchsorted(self.queries, self.queries)
        ranked = [gains[np.lexsort((-key, self.queries))] for key in (self.predicted, gains)]
        _, queries = np.unique(self.queries, return_inverse=True)
        weights = np.bincount(queries, self.weights) / np.bincount(queries)
        for k in sorted(given["eval_at"]):
            discounts = (ranks < k) / np.log2(ranks + 2)
            found, ideal = (np.bincount(queries, own * discounts) for own in ranked)
            shares = np.divide(found, ideal, out=np.ones(len(ideal)), where=ideal > 0)
            yield f"ndcg@{k}", float(np.average(shares, weights=weights)), True

    def _call(self, function: Callable[..., Any]) -> Iterator[tuple[str, float, bool]]:
        sizes = None if self.queries is None else np.unique(self.queries, return_counts=True)[1]
        arguments = self.y, self.predicted if self.raw is None else self.raw, self.weights, sizes
        found = function(*arguments[: len(inspect.signature(function).parameters)])
        yield from found if isinstance(found, list) else [found]

    def measure(self, metric: Any, given: dict[str, Any]) -> Iterator[tuple[str, float, bool]]:
        """Yield a name, a value and whether higher is better. `given` has LightGBM's settings."""
        if callable(metric):
            yield from self._call(metric)
        elif metric == "ndcg":
            yield from self._ndcg(given)
        elif metric in _HIGHER_IS_BETTER:
            value = _HIGHER_IS_BETTER[metric](self.y, self.predicted, sample_weight=self.weights)
            yield metric, float(value), True
        else:
            mean = np.average(_MEANS[metric](self.y, self.predicted, given), weights=self.weights)
            k = given.get("multi_error_top_k", 1) if metric == "multi_error" else 1
            name = metric if k == 1 else f"{metric}@{k}"
            yield name, float(np.sqrt(mean) if metric == "rmse" else mean), False
