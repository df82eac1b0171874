"""Exchanges between the workers of one fit, through Dask's own connections.

In each round every worker swaps its result so far with a partner, and combines the two. That
doubles the workers that a result covers. If their number is no power of two, each worker that is
left over sends its message to another, its deputy, and gets the final result from there.
"""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import wait
from io import BytesIO
from typing import Any

import numpy as np
from distributed.comm import Comm, connect
from distributed.core import Status
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.shards import Shards, T

# The name under which a worker takes its partners' connections.
HANDLER = "silvic_connect"
# Dask sends an array from where it lies and copies bytes, but takes longer to prepare an array.
_MOST_COPIED_BYTES = 2**18

Message = NDArray[Any]
Combine = Callable[[Message, Message], Message]


class WorkerLost(ConnectionError):
    """A worker died, left or gave up the fit, which can be tried again without it."""


class Channel(Shards):
    """Made and closed on the worker's event loop. Exchanges block, so another thread makes them."""

    def __init__(self, worker: Any, fit: str, addresses: list[str]) -> None:
        self._worker = worker
        self._fit = fit
        self._addresses = addresses
        self._n_workers = len(addresses)
        self.rank = addresses.index(worker.address)
        self._loop = asyncio.get_running_loop()
        self._comms: dict[int, asyncio.Future[Comm]] = defaultdict(self._loop.create_future)
        self._closed = asyncio.Event()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    @property
    def collective(self) -> "_core.Collective | None":
        return self if self._n_workers > 1 else None

    def sum(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.exchange(values, np.add)

    def max(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.exchange(values, np.maximum)

    def gather(self, data: bytes) -> bytes:
        return self.exchange(np.frombuffer(data, np.uint8), np.append).tobytes()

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
        rank, n_paired = self.rank, 1 << (self._n_workers.bit_length() - 1)
        result = own.copy()  # the caller may overwrite its array while that is still being sent
        try:
            if rank >= n_paired:
                await self._send(rank - n_paired, result)
                return await self._receive(rank - n_paired, own.dtype)
            is_deputy = rank + n_paired < self._n_workers
            if is_deputy:
                result = combine(result, await self._receive(rank + n_paired, own.dtype))
            for bit in range(n_paired.bit_length() - 1):
                partner = rank ^ (1 << bit)
                await self._send(partner, result)
                other = await self._receive(partner, own.dtype)
                result = combine(result, other) if rank < partner else combine(other, result)
            if is_deputy:
                await self._send(rank + n_paired, result)
        except OSError:
            return None
        return result

    async def _comm(self, partner: int) -> Comm:
        """The higher rank calls the lower."""
        if partner < self.rank and partner not in self._comms:
            address = self._addresses[partner]
            comm = await connect(address, **self._worker.connection_args)
            self._comms[partner].set_result(comm)
            call = {"op": HANDLER, "fit": self._fit, "address": address, "rank": self.rank}
            await comm.write(call | {"reply": False})
        if self.is_closed:
            self.close()  # again, for a connection that has just been made
            raise WorkerLost
        return await self._comms[partner]

    async def _send(self, partner: int, message: Message) -> None:
        is_small = message.nbytes <= _MOST_COPIED_BYTES
        comm = await self._comm(partner)
        await comm.write({"values": message.tobytes() if is_small else to_serialize(message)})

    async def _receive(self, partner: int, dtype: np.dtype[Any]) -> Message:
        comm = await self._comm(partner)
        return np.frombuffer((await comm.read())["values"], dtype)

    async def accept(self, comm: Comm, rank: int) -> None:
        """Keep a partner's connection from Dask's server until the fit ends."""
        if not self._comms[rank].done():
            self._comms[rank].set_result(comm)
            await self._closed.wait()

    def close(self) -> None:
        self._closed.set()
        for pending in self._comms.values():
            pending.cancel()
            if not pending.cancelled():
                pending.result().abort()
