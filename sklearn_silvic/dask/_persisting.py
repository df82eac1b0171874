"""A fit's inputs in the cluster's memory, where Dask restores what a dead worker held.

Inputs are matched by position. So a source that is random, or that shuffles its rows, must run once
for all of them. They are computed together for that reason, but Dask may have given each its own
copy of the source, as `to_dask_array()` does. The tasks that an input doesn't share with X are
therefore run twice, and must give the same values.
"""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import joblib
import numpy as np
from dask._task_spec import convert_legacy_graph
from dask.delayed import Delayed
from distributed import Client, Future, futures_of
from distributed.shuffle._core import P2PBarrierTask
from distributed.shuffle._rechunk import ArrayRechunkSpec

from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic.dask._collections import (
    as_delayed,
    is_collection,
    joint_partitions,
    partitions_of,
)
from sklearn_silvic.dask._waiting import await_futures

# An argument of `fit`: its name among the Inputs, and "" or a suffix such as "_val".
Name = tuple[str, str]


def _needs_computing(value: Any) -> bool:
    return is_collection(value) and not all(
        isinstance(part.dask.get(part.key), Future) for part in partitions_of(value)
    )


def _persist(client: Client, values: Iterable[Any]) -> list[Any]:
    return list(client.persist(together)) if (together := list(values)) else []


def _tasks_of(parts: list[Delayed]) -> dict[Any, Any]:
    """Return the tasks that compute these partitions. Persisted ones need none."""
    tasks = convert_legacy_graph(dict(parts[0].dask)) if parts else {}
    found, keys = {}, [part.key for part in parts]
    while keys:
        if (key := keys.pop()) not in found and callable(task := tasks.get(key)):
            found[key] = task
            keys += task.dependencies
    return found


def _are_equal(*parts: Any) -> bool:
    return len({joblib.hash(as_array(part)) for part in parts}) == 1


def _is_repeatable(parts: list[Delayed], tasks_of_X: dict[Any, Any]) -> Delayed:
    own = {key: task for key, task in _tasks_of(parts).items() if key not in tasks_of_X}
    # These can't be copied. A shuffle promises no order of rows, and a rechunk keeps it.
    if specs := [task.spec for task in own.values() if isinstance(task, P2PBarrierTask)]:
        return dask.delayed(all)([isinstance(spec, ArrayRechunkSpec) for spec in specs])
    name = f"again-{uuid4().hex}"
    keys = {key: (name, number) for number, key in enumerate(own)}
    twins = {keys[key]: task.substitute(keys, key=keys[key]) for key, task in own.items()}
    again = as_delayed(dict(parts[0].dask) | twins, (keys.get(p.key, p.key) for p in parts))
    return dask.delayed(all)(list(map(dask.delayed(_are_equal), parts, again)))


class PersistedInputs:
    def __init__(self, client: Client, inputs: dict[str, Inputs]) -> None:
        self._client, self.inputs = client, inputs
        given = {
            (name, suffix): value
            for suffix, own in inputs.items()
            for name, value in vars(own).items()
            if value is not None and not np.isscalar(value)
        }
        pending = [name for name, value in given.items() if _needs_computing(value)]
        arrays = [name for name in pending if isinstance(given[name], da.Array)]
        lazy = dict(zip(arrays, joint_partitions(list(map(given.pop, arrays))), strict=True))
        # Dask plans frames together, and runs their common steps once.
        frames = [name for name in pending if {name, ("X", name[1])} <= {*pending} - {*arrays}]
        self.futures: dict[Name, list[Future]] = {}
        for name, frame in zip(frames, _persist(client, map(given.pop, frames)), strict=True):
            # A frame whose partitions were merged on the way still lists the old ones.
            self.futures[name] = sorted(futures_of(frame), key=lambda future: future.key[1])
        lazy |= {name: partitions_of(value) for name, value in given.items()}
        checks = {
            name: _is_repeatable(parts, _tasks_of(lazy.get(("X", name[1]), [])))
            for name, parts in lazy.items()
            if name in pending and name[0] != "X"
        }
        wanted = [*(part for parts in lazy.values() for part in parts), *checks.values()]
        persisted = (futures_of(part)[0] for part in _persist(client, wanted))
        self.futures |= {name: [next(persisted) for _ in parts] for name, parts in lazy.items()}
        self._checks = {name: next(persisted) for name in checks}
        self.all = [future for futures in self.futures.values() for future in futures]

    def check_alignment(self) -> None:
        await_futures(self._client, list(self._checks.values()))
        for (name, suffix), is_repeatable in self._checks.items():
            if not is_repeatable.result():
                raise ValueError(
                    f"{name}{suffix} comes from a random step or a shuffle that Dask runs apart "
                    f"from X{suffix}, so their rows may not match. Call persist() on their "
                    "source, and take both from the result."
                )

    def release(self) -> None:
        for future in [*self.all, *self._checks.values()]:
            future.release()
