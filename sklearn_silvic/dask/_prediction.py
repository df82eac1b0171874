"""The local estimators' methods, applied to a Dask collection a partition at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial, wraps
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic.dask._collections import count_rows, cut, is_collection, overlaps, partitions_of

Method = Callable[..., Any]


def _known_sizes(values: Any) -> list[int] | None:
    if not is_collection(values):
        return [len(values)]
    if isinstance(values, da.Array) and not math.isnan(values.shape[0]):
        return list(values.chunks[0])
    return None


def _join(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(pieces) if pieces else np.empty(0)


def _offsets_for(X: Any, tables: list[Any], init_score: Any) -> list[Any]:
    """Cut `init_score` as X is cut. Unknown sizes are computed, unless both inputs' are."""
    parts = partitions_of(init_score)
    sizes, wanted = _known_sizes(init_score), _known_sizes(X)
    if len(parts) == len(tables) and sizes == wanted:
        return parts

    def measure(partitions: list[Any]) -> list[int]:
        return [n for (n,) in dask.compute(*(dask.delayed(count_rows)([p]) for p in partitions))]

    return [
        dask.delayed(_join)([dask.delayed(cut)(parts[i], begin, end) for i, begin, end in own])
        for own in overlaps(sizes or measure(parts), wanted or measure(tables), "init_score")
    ]


def _apply(
    method: Method, estimator: BaseSilvic, X: Any, empty: NDArray[Any], **options: Any
) -> Any:
    return method(estimator, X, **options) if X.shape[0] else empty


def _map_rows(method: Method, estimator: BaseSilvic, X: Any, **options: Any) -> Any:
    check_is_fitted(estimator)
    if hasattr(X, "columns"):
        validate_data(estimator, X._meta, reset=False, skip_check_array=True)
    # Dask runs a task on each of a worker's threads.
    estimator.n_jobs = estimator.n_jobs or 1
    init_score = options.pop("init_score", None)
    unnamed = copy(estimator)
    unnamed.__dict__.pop("feature_names_in_", None)
    empty = method(unnamed, np.full((1, estimator.n_features_in_), np.nan), **options)[:0]

    tables = partitions_of(X)
    extras: list[dict[str, Any]] = [{}] * len(tables)
    if init_score is not None:
        extras = [{"init_score": part} for part in _offsets_for(X, tables, init_score)]
    shared = dask.delayed(estimator, traverse=False)
    sizes: Sequence[float] = _known_sizes(X) or [math.nan] * len(tables)
    blocks = [
        da.from_delayed(
            dask.delayed(_apply)(method, shared, table, empty, **options, **extra),
            (size, *empty.shape[1:]),
            meta=empty,
        )
        for table, size, extra in zip(tables, sizes, extras, strict=True)
    ]
    return da.concatenate(blocks)


def _stand_in_for(method: Method, on_collection: Method) -> Any:
    """Data in memory still goes to `method`, and gives results in memory."""

    @wraps(method)
    def either(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if not is_collection(X):
            return method(self, X, *arguments, **options)
        with dask.config.set({"scheduler": self.client} if self.client else {}):
            return on_collection(self._portable(), X, *arguments, **options)

    return either


def lazy(method: Method) -> Any:
    return _stand_in_for(method, partial(_map_rows, method))


def lazy_stages(method: Method, of_one_stage: Method) -> Any:
    def stages(estimator: BaseSilvic, X: Any, **options: Any) -> Iterator[Any]:
        check_is_fitted(estimator)
        for n_iterations in range(1, estimator._model.n_iterations + 1):
            stage = copy(estimator)
            stage._model = estimator._model.first(n_iterations)
            yield _map_rows(of_one_stage, stage, X, **options)

    return _stand_in_for(method, stages)


def _raw_scores_by_row(estimator: BaseSilvic, X: Any) -> Any:
    return estimator._raw_scores(X).T


def gathering(score: Method) -> Any:
    """The workers predict, and the client gets the raw scores and the targets."""

    def on_client(estimator: BaseSilvic, X: Any, *arguments: Any, **options: Any) -> Any:
        scores = _map_rows(_raw_scores_by_row, estimator, X).compute().T
        arguments = tuple(map(_computed, arguments))
        options = {name: _computed(value) for name, value in options.items()}
        return score(estimator._snapshot(estimator._model, X, scores), X, *arguments, **options)

    return _stand_in_for(score, on_client)


def _computed(value: Any) -> Any:
    return value.compute() if is_collection(value) else value
