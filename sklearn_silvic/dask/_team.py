"""The workers of one attempt at a fit: those that hold the partitions of X."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client, Future

from sklearn_silvic import _core
from sklearn_silvic._warnings import Caught
from sklearn_silvic.dask import _worker
from sklearn_silvic.dask._collections import count_rows, cut, overlaps
from sklearn_silvic.dask._persisting import Name, PersistedInputs
from sklearn_silvic.dask._waiting import ask_all, await_futures, tell_survivors

T = TypeVar("T")


class Team:
    def __init__(self, client: Client, data: PersistedInputs) -> None:
        self._client = client
        self._data = data
        self._fit = uuid4().hex
        self._addresses: list[str] = []
        self._tasks: list[Future] = []
        self._home: dict[Any, str] = {}  # by a partition's key
        self._size: dict[Any, int] = {}

    def assemble(self) -> None:
        """Give every worker its partitions of X, and the same rows of the other inputs."""
        self._locate()
        numbers = {suffix: self._numbers_by_worker(suffix) for suffix in self._data.inputs}
        self._addresses = sorted({address for own in numbers.values() for address in own})
        self._ask(_worker.join, self._addresses)
        adoptions = [task for suffix, own in numbers.items() for task in self._deal(suffix, own)]
        await_futures(self._client, adoptions, self._addresses)
        self._release_tasks()
        for address in self._addresses:
            self._submit(address, _worker.look_busy, self._fit, strict=True)

    def _submit(
        self, address: str, function: Callable[..., Any], *arguments: Any, strict: bool = False
    ) -> Future:
        task = self._client.submit(
            function, *arguments, workers=[address], allow_other_workers=not strict, pure=False
        )
        self._tasks.append(task)
        return task

    def _locate(self) -> None:
        load: Counter[str] = Counter()
        held = defaultdict(list)
        futures = self._data.all
        for future, holders in zip(futures, await_futures(self._client, futures), strict=True):
            self._home[future.key] = home = min(holders, key=load.__getitem__)
            load[home] += 1
            held[home].append(future)
        counts = [self._submit(address, count_rows, own) for address, own in held.items()]
        await_futures(self._client, counts, held)
        for own, sizes in zip(held.values(), self._client.gather(counts), strict=True):
            self._size.update(zip((future.key for future in own), sizes, strict=True))

    def _sizes(self, name: Name) -> list[int]:
        return [self._size[future.key] for future in self._data.futures[name]]

    def _numbers_by_worker(self, suffix: str) -> dict[str, list[int]]:
        n_rows = sum(self._sizes(("X", suffix)))
        if not 0 < n_rows <= _core.MAX_ROWS:
            raise ValueError(
                f"X{suffix} must have from 1 to {_core.MAX_ROWS:,} rows, not {n_rows:,}."
            )
        numbers = defaultdict(list)
        for number, future in enumerate(self._data.futures["X", suffix]):
            if self._size[future.key]:
                numbers[self._home[future.key]].append(number)
        return numbers

    def _align(self, name: Name) -> tuple[Future, list[list[Future]]]:
        """Return a piece without rows, for its type and shape, and the pieces for each of X's."""
        futures, sizes = self._data.futures[name], self._sizes(name)

        def piece(i: int, begin: int, end: int) -> Future:
            if end - begin == sizes[i]:
                return futures[i]
            return self._submit(self._home[futures[i].key], cut, futures[i], begin, end)

        found = overlaps(sizes, self._sizes(("X", name[1])), "".join(name))
        pieces = [[piece(*rows) for rows in own] for own in found]
        return piece(sizes.index(max(sizes)), 0, 0), pieces

    def _deal(self, suffix: str, numbers: dict[str, list[int]]) -> list[Future]:
        futures = self._data.futures
        given = {name: v for name, v in vars(self._data.inputs[suffix]).items() if name != "X"}
        aligned = {name: self._align((name, suffix)) for name in given if (name, suffix) in futures}
        adoptions = []
        for address in self._addresses:
            own = numbers.get(address, [])
            others = given | {
                name: [empty, *(piece for i in own for piece in pieces[i])]
                for name, (empty, pieces) in aligned.items()
            }
            tables = [futures["X", suffix][i] for i in own]
            adoptions.append(
                self._submit(
                    address, _worker.adopt, self._fit, suffix, own, tables, others, strict=True
                )
            )
        return adoptions

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        client = self._client
        return list(client.sync(ask_all, client, self._addresses, function, self._fit, *arguments))

    def run(self, step: Callable[..., T], *arguments: Any) -> list[tuple[T, list[Caught]]]:
        """Call a method of every worker's session. Return each one's result and warnings."""
        return self._ask(_worker.serve, step, arguments)

    def _release_tasks(self) -> None:
        while self._tasks:
            self._tasks.pop().release()

    def disband(self) -> None:
        self._release_tasks()
        if self._client.status == "running":
            self._client.sync(
                tell_survivors, self._client, self._addresses, _worker.leave, self._fit
            )
