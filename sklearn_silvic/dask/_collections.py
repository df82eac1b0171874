"""Dask arrays and data frames as lists of partitions, each with whole rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias

from sklearn_silvic._inputs.columns import as_array


def is_collection(value: Any) -> bool:
    """Whether it is a Dask array, data frame or series."""
    return dask.is_dask_collection(value) and hasattr(value, "ndim")


def as_delayed(tasks: Mapping[Any, Any], keys: Iterable[Any]) -> list[Delayed]:
    layer = f"partitions-{uuid4().hex}"
    graph = HighLevelGraph.from_collections(layer, tasks)
    return [Delayed(key, graph, layer=layer) for key in keys]


def _without_aliases(partitions: list[Delayed]) -> list[Delayed]:
    """A persisted frame renames its partitions, and workers would count their memory twice."""
    tasks = dict(partitions[0].dask)

    def original(key: Any) -> Any:
        while isinstance(tasks[key], Alias) and tasks[key].target in tasks:
            key = tasks[key].target
        return key

    return as_delayed(tasks, (original(partition.key) for partition in partitions))


def joint_partitions(arrays: list[da.Array]) -> list[list[Delayed]]:
    """Optimize the arrays' graphs as one, so that the steps they share stay shared."""
    arrays = [
        own.rechunk(dict.fromkeys(range(1, own.ndim), -1))
        if own.npartitions > own.numblocks[0]
        else own
        for own in arrays
    ]
    keys = [list(flatten(own.__dask_keys__())) for own in arrays]
    tasks = da.optimize(HighLevelGraph.merge(*(own.dask for own in arrays)), keys)
    return [as_delayed(tasks, own) for own in keys]


def partitions_of(values: Any) -> list[Delayed]:
    """Values in memory become one partition."""
    if not is_collection(values):
        return [dask.delayed(as_array(values), traverse=False)]
    if isinstance(values, da.Array):
        return joint_partitions([values])[0]
    return _without_aliases(values.to_delayed())


def count_rows(partitions: list[Any]) -> list[int]:
    return [partition.shape[0] for partition in partitions]


def cut(partition: Any, begin: int, end: int) -> Any:
    return as_array(partition)[begin:end]


def overlaps(
    sizes: Sequence[int], wanted: Sequence[int], name: str
) -> Iterator[list[tuple[int, int, int]]]:
    """For each partition of the `wanted` sizes, list its rows as (partition, begin, end)."""
    if sum(sizes) != sum(wanted):
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {sum(sizes)} entries for "
            f"{sum(wanted)} rows."
        )
    starts = [0, *accumulate(sizes)]
    for begin, end in pairwise([0, *accumulate(wanted)]):
        found = range(bisect_right(starts, begin) - 1, bisect_left(starts, end))
        yield [
            (i, max(begin - starts[i], 0), min(end - starts[i], sizes[i]))
            for i in found
            if sizes[i]
        ]
