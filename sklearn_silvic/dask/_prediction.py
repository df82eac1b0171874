"""A model's outputs for a Dask collection, computed a partition at a time."""

import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np
from distributed import Client
from numpy.typing import NDArray

from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.outputs import Output
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import collected
from sklearn_silvic.dask._collections import count_rows, cut, is_collection, overlaps, partitions_of


def _known_sizes(values: Any) -> list[int] | None:
    if not is_collection(values):
        return [len(values)]
    if isinstance(values, da.Array) and not math.isnan(values.shape[0]):
        return list(values.chunks[0])
    return None


def _join(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(pieces) if pieces else np.empty(0)


def _offsets_for(X: Any, tables: list[Any], init_score: Any, client: Client | None) -> list[Any]:
    """Cut `init_score` as X is cut. Unknown sizes are computed, unless both inputs' are."""
    parts = partitions_of(init_score)
    sizes, wanted = _known_sizes(init_score), _known_sizes(X)
    if len(parts) == len(tables) and sizes == wanted:
        return parts

    def measure(partitions: list[Any]) -> list[int]:
        counts = [dask.delayed(count_rows)([partition]) for partition in partitions]
        return [n for (n,) in dask.compute(*counts, scheduler=client)]

    return [
        dask.delayed(_join)([dask.delayed(cut)(parts[i], begin, end) for i, begin, end in own])
        for own in overlaps(sizes or measure(parts), wanted or measure(tables), "init_score")
    ]


def _apply(
    output: Output, model: FittedModel, X: Any, n_jobs: int | None, empty: Any, **options: Any
) -> Any:
    with collected() as caught:
        # Dask runs a task on each of a worker's threads, so None means one.
        result = output(model, X, count_threads(n_jobs or 1), **options) if X.shape[0] else empty
    for message, category in caught:
        distributed.warn(message, category)  # on the client too
    return result


def map_rows(
    output: Output,
    model: FittedModel,
    X: Any,
    n_jobs: int | None,
    client: Client | None,
    init_score: Any = None,
    **options: Any,
) -> Any:
    """Return a lazy array. Wrong columns are reported at once, and on the client."""
    if X.ndim == 2 and not hasattr(X, "columns") and not math.isnan(X.shape[1]):
        model.schema.check(np.empty((0, X.shape[1])))
    empty = output(model, X._meta if hasattr(X, "columns") else [], 1, **options)

    tables = partitions_of(X)
    extras: list[dict[str, Any]] = [{}] * len(tables)
    if init_score is not None:
        extras = [{"init_score": part} for part in _offsets_for(X, tables, init_score, client)]
    shared = dask.delayed(model, traverse=False)
    sizes: Sequence[float] = _known_sizes(X) or [math.nan] * len(tables)
    blocks = [
        da.from_delayed(
            dask.delayed(_apply)(output, shared, table, n_jobs, empty, **options, **extra),
            (size, *empty.shape[1:]),
            meta=empty,
        )
        for table, size, extra in zip(tables, sizes, extras, strict=True)
    ]
    return da.concatenate(blocks)


def raw_scores_by_row(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Floats:
    return model.raw_scores(X, n_threads, init_score).T
