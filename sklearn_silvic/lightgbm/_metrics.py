"""LightGBM's metrics, with its names and its constants. The core computes the usual ones."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import xlogy

from sklearn_silvic import _core
from sklearn_silvic._model.scores import by_row
from sklearn_silvic._types import Floats, Rows
from sklearn_silvic.lightgbm._reporting import LightGBMError


def _pinball(y: Floats, p: Floats, alpha: float) -> Any:
    return np.maximum(alpha * (y - p), (alpha - 1) * (y - p))


def _huber(y: Floats, p: Floats, delta: float) -> Any:
    slope = np.minimum(abs(y - p), delta)
    return slope * (abs(y - p) - slope / 2)


def _fair(y: Floats, p: Floats, c: float) -> Any:
    return c * abs(y - p) - c * c * np.log1p(abs(y - p) / c)


def _tweedie(y: Floats, p: Floats, power: float) -> Any:
    p = np.maximum(p, 1e-10)
    return p ** (2 - power) / (2 - power) - y * p ** (1 - power) / (1 - power)


def _log_loss(y: Any, p: Floats, least: float) -> Any:
    return -xlogy(y, np.maximum(p, least)) - xlogy(1 - y, np.maximum(1 - p, least))


def _of_true_class(y: Floats, p: Floats) -> Any:
    return p[np.arange(len(y)), y.astype(np.intp)]


def _is_outranked(y: Floats, p: Floats, k: int) -> Any:
    return (p >= _of_true_class(y, p)[:, None]).sum(axis=1) > k


# Each row's value, from its target, its prediction and the settings.
_MEANS: dict[str, Callable[[Floats, Floats, dict[str, Any]], Any]] = {
    "mape": lambda y, p, _: abs(y - p) / np.maximum(abs(y), 1),
    "quantile": lambda y, p, given: _pinball(y, p, given.get("alpha", 0.9)),
    "huber": lambda y, p, given: _huber(y, p, given.get("alpha", 0.9)),
    "fair": lambda y, p, given: _fair(y, p, float(given.get("fair_c", 1))),
    "poisson": lambda y, p, _: (safe := np.maximum(p, 1e-10)) - y * np.log(safe),
    "gamma": lambda y, p, _: y / p + np.log(p),
    "gamma_deviance": lambda y, p, _: 2 * ((ratio := y / (p + 1e-9)) - np.log(ratio) - 1),
    "tweedie": lambda y, p, given: _tweedie(y, p, given.get("tweedie_variance_power", 1.5)),
    "binary_logloss": lambda y, p, _: _log_loss(1.0 * (y > 0), p, 1e-15),
    "cross_entropy": lambda y, p, _: _log_loss(y, p, 1e-12),
    "kullback_leibler": lambda y, p, _: _log_loss(y, p, 1e-12) - _log_loss(y, y, 0),
    "binary_error": lambda y, p, _: (p > 0.5) != (y > 0),
    "multi_logloss": lambda y, p, _: -np.log(np.maximum(_of_true_class(y, p), 1e-15)),
    "multi_error": lambda y, p, given: _is_outranked(y, p, given.get("multi_error_top_k", 1)),
}
# With the core's names.
_OF_AMOUNTS = {
    "l1": "mean_absolute_error",
    "l2": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "r2": "r2",
}
_OF_ORDER = {"auc": "roc_auc", "average_precision": "average_precision"}
_LOG_LOSSES = {"binary_logloss": _core.Curve.sigmoid, "multi_logloss": _core.Curve.softmax}
_HIGHER_IS_BETTER = frozenset([*_OF_ORDER, "r2", "auc_mu", "ndcg", "map"])

NAMES = frozenset([*_MEANS, *_OF_AMOUNTS, *_HIGHER_IS_BETTER])
MULTICLASS = ("multi_logloss", "multi_error", "auc_mu")
LACKING = ("cross_entropy_lambda",)


def _two_classes(is_positive: Any, weights: Floats | None, n_threads: int) -> _core.Objective:
    y = is_positive.astype(float)
    return _core.Objective("binary_log_loss", y, weights, n_classes=2, n_threads=n_threads)


class _Queries:
    """NDCG and the mean average precision. A query without a relevant row counts as perfect."""

    def __init__(self, y: Floats, weights: Floats | None, sizes: Any, gains: Any) -> None:
        if sizes is None:
            raise LightGBMError("The metrics ndcg and map need the group of each Dataset.")
        sizes = sizes[sizes > 0]
        self._y, self._listed_gains = y, gains
        self._ends: Rows = np.cumsum(sizes).astype(np.uint32)
        self._starts = self._ends.astype(np.intp) - sizes
        self._queries = np.repeat(np.arange(len(sizes)), sizes)
        self._ranks = np.arange(len(y)) - self._starts[self._queries]
        self._weights = None if weights is None else np.bincount(self._queries, weights) / sizes
        self._tops: dict[int, Any] = {}

    def _add_top(self, ranked: Any, k: int) -> Any:
        """Return each query's sum over its first k places."""
        if k not in self._tops:
            self._tops[k] = np.flatnonzero(self._ranks < k)
        return np.bincount(self._queries[self._tops[k]], ranked[self._tops[k]])

    def _mean_share(self, found: Floats, most: Any) -> float:
        shares = np.divide(found, most, out=np.ones(len(most)), where=most > 0)
        return float(np.average(shares, weights=self._weights))

    @cached_property
    def _worth(self) -> tuple[Any, Any, Any]:
        """Each row's gain, each place's discount, and each place's gain in the best order."""
        y, listed = self._y, self._listed_gains
        gains = 2**y - 1 if listed is None else np.take(listed, y.astype(np.intp)).astype(float)
        discounts = 1 / np.log2(self._ranks + 2)
        return gains, discounts, gains[_core.rank_in_queries(gains, self._ends)] * discounts

    def ndcg(self, scores: Floats, places: list[int]) -> Iterator[float]:
        gains, discounts, ideal = self._worth
        found = gains[_core.rank_in_queries(scores, self._ends)] * discounts
        return (self._mean_share(self._add_top(found, k), self._add_top(ideal, k)) for k in places)

    def map(self, scores: Floats, places: list[int]) -> Iterator[float]:
        hits = self._y[_core.rank_in_queries(scores, self._ends)] > 0.5
        running: Any = np.cumsum(hits)
        before = (running - hits)[self._starts]
        precisions = hits * (running - before[self._queries]) / (self._ranks + 1)
        n_hits = running[self._ends - 1] - before
        return (self._mean_share(self._add_top(precisions, k), n_hits.clip(0, k)) for k in places)


class Measurer:
    """Measures one set of rows, again and again. `given` has LightGBM's settings."""

    def __init__(
        self, y: Floats, weights: Floats | None, group: Any, given: dict[str, Any], n_threads: int
    ) -> None:
        self._y, self._weights, self._group = y, weights, group
        self._given, self._n_threads = given, n_threads

    @cached_property
    def _amounts(self) -> _core.Objective:
        return _core.Objective("squared_error", self._y, self._weights, n_threads=self._n_threads)

    @cached_property
    def _binary(self) -> _core.Objective:
        return _two_classes(self._y > 0, self._weights, self._n_threads)

    @cached_property
    def _multiclass(self) -> _core.Objective:
        options = {"n_classes": self._given["num_class"], "n_threads": self._n_threads}
        return _core.Objective("multiclass_log_loss", self._y, self._weights, **options)

    @cached_property
    def _queries(self) -> _Queries:
        return _Queries(self._y, self._weights, self._group, self._given.get("label_gain"))

    @cached_property
    def _pairs(self) -> list[tuple[Any, Floats, _core.Objective]]:
        """For each two classes: their rows, the direction that parts them, and their AUC."""
        n, listed = self._given["num_class"], self._given.get("auc_mu_weights")
        listed = listed.split(",") if isinstance(listed, str) else listed
        costs = np.ones(n * n) if listed is None else np.array(listed, float)
        if costs.size != n * n:
            raise LightGBMError(f"auc_mu_weights needs {n * n} numbers, for {n} classes.")
        costs, pairs = costs.reshape(n, n) * (1 - np.eye(n)), []
        for i, j in combinations(range(n), 2):
            rows = np.flatnonzero((self._y == i) | (self._y == j))
            weights = None if self._weights is None else self._weights[rows]
            pairs.append((rows, costs[j] - costs[i], _two_classes(self._y[rows] == i, weights, 1)))
        return pairs

    def _auc_mu(self, raw: Floats) -> float:
        """The mean AUC over all pairs of classes."""
        areas = [
            both.metric("roc_auc", (direction[:, None] * raw[:, rows]).sum(axis=0, keepdims=True))
            for rows, direction, both in self._pairs
        ]
        return math.fsum(areas) / len(areas)

    def _value(
        self, metric: str, raw: Floats, link: _core.Link, predict: Callable[[], Floats]
    ) -> float:
        if metric in _OF_AMOUNTS:
            return self._amounts.metric(_OF_AMOUNTS[metric], predict())
        if metric in _OF_ORDER:
            value = self._binary.metric(_OF_ORDER[metric], raw)
            return 1.0 if math.isnan(value) else value  # it lacks a class
        if metric == "auc_mu":
            return self._auc_mu(raw)
        if metric in _LOG_LOSSES and link == _core.Link(_LOG_LOSSES[metric]):
            return (self._binary if len(raw) == 1 else self._multiclass).mean_loss(raw)
        values = _MEANS[metric](self._y, by_row(predict()), self._given)
        mean = float(np.average(values, weights=self._weights))
        if metric == "gamma_deviance":  # LightGBM gives its sum
            return mean * (len(values) if self._weights is None else self._weights.sum())
        return mean

    def measure(
        self, metric: str, raw: Floats, link: _core.Link, predict: Callable[[], Floats]
    ) -> list[tuple[str, float, bool]]:
        """Return names, values and whether higher is better. Scores have the core's shape."""
        if metric in ("ndcg", "map"):
            places = sorted(self._given.get("eval_at", range(1, 6)))
            values = getattr(self._queries, metric)(raw[0], places)
            return [(f"{metric}@{k}", own, True) for k, own in zip(places, values, strict=True)]
        k = self._given.get("multi_error_top_k", 1) if metric == "multi_error" else 1
        name = metric if k == 1 else f"{metric}@{k}"
        return [(name, self._value(metric, raw, link, predict), metric in _HIGHER_IS_BETTER)]
