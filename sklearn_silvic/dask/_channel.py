"""Exchanges between the workers of one fit, through Dask's own connections.

The workers form a tree. Each combines its children's messages with its own and calls its parent,
whose reply is the result. So an exchange costs a round trip for each level of the tree.
"""

import asyncio
import pickle
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from distributed.core import Status
from distributed.protocol import Serialize, to_serialize
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.shards import Shards, T

# The name under which a worker takes its children's calls.
HANDLER = "silvic_exchange"
_MOST_CHILDREN = 4

# Dask sends an array from where it lies, and would copy bytes several times.
Message = NDArray[Any]
Combine = Callable[[list[Message]], Message]


class WorkerLost(ConnectionError):
    """A worker died, left or gave up the fit, which can be tried again without it."""


class Channel(Shards):
    """Made and closed on the worker's event loop. Exchanges block, so another thread makes them."""

    def __init__(self, worker: Any, fit: str, addresses: list[str]) -> None:
        self._worker = worker
        self._fit = fit
        self._n_workers = len(addresses)
        self.rank = addresses.index(worker.address)
        self._parent = addresses[(self.rank - 1) // _MOST_CHILDREN] if self.rank else None
        self._n_children = len(addresses[_MOST_CHILDREN * self.rank + 1 :][:_MOST_CHILDREN])
        self._loop = asyncio.get_running_loop()
        self._inbox: asyncio.Queue[Message] = asyncio.Queue()
        self._replies: list[asyncio.Future[Message | None]] = []
        self._folded = np.empty(0, np.int64)
        self.is_closed = False

    @property
    def collective(self) -> "_core.Collective | None":
        return self if self._n_workers > 1 else None

    def sum(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.exchange(values, partial(self._fold, np.add))

    def max(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.exchange(values, partial(self._fold, np.maximum))

    def gather(self, data: bytes) -> bytes:
        return self.exchange(np.frombuffer(data, np.uint8), np.concatenate).tobytes()

    def _fold(self, operation: np.ufunc, messages: list[Message]) -> Message:
        """Overwrites the last result, which the children are done with once they call again."""
        result, *others = messages
        if len(self._folded) < len(result):
            self._folded = np.empty_like(result)
        for message in others:
            result = operation(result, message, out=self._folded[: len(result)])
        return result

    def share(self, value: T) -> list[T]:
        stream = BytesIO(self.gather(pickle.dumps((self.rank, value))))
        by_rank = dict(pickle.load(stream) for _ in range(self._n_workers))
        return [by_rank[rank] for rank in range(self._n_workers)]

    def exchange(self, own: Message, combine: Combine) -> Message:
        future = asyncio.run_coroutine_threadsafe(self._exchange(own, combine), self._loop)
        while not wait([future], timeout=0.1).done:
            if self.is_closed or self._worker.status in (Status.closing, Status.closed):
                future.cancel()
                break
        if future.cancelled() or (result := future.result()) is None:
            raise WorkerLost(f"{self._worker.address} lost touch with another worker")
        return result

    async def _exchange(self, own: Message, combine: Combine) -> Message | None:
        received = [await self._inbox.get() for _ in range(self._n_children)]
        result: Message | None = combine([own, *received]) if received else own
        if self._parent is not None:
            call = getattr(self._worker.rpc(self._parent), HANDLER)
            try:
                reply = await call(
                    fit=self._fit, address=self._parent, message=to_serialize(result)
                )
                # Between workers in one process, a reply is still wrapped.
                result = reply.data if isinstance(reply, Serialize) else reply
            except OSError:
                result = None
        self._reply(result)
        return result

    async def receive(self, message: Message) -> Any:
        """Answer a child with the result, or with None if there will be none."""
        reply: asyncio.Future[Message | None] = self._loop.create_future()
        self._replies.append(reply)
        self._inbox.put_nowait(message)
        result = await reply
        return None if result is None else to_serialize(result)

    def _reply(self, result: Message | None) -> None:
        for reply in self._replies:
            if not reply.cancelled():
                reply.set_result(result)
        self._replies.clear()

    def close(self) -> None:
        self.is_closed = True
        self._reply(None)
