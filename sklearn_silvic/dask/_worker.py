"""A worker's side of a fit. The client calls these functions, one step at a time.

Steps run on a thread of their own and not as tasks, since workers wait for each other: two fits
could otherwise each hold the threads that the other needs.
"""

import asyncio
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import Any

import numpy as np
from distributed import get_worker, secede
from distributed.comm import Comm
from distributed.core import Status
from distributed.protocol.pickle import dumps

from sklearn_silvic import _core
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.derived.learned import completed
from sklearn_silvic._inputs.sample import Inputs, Sample, suffix_of
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History
from sklearn_silvic._settings.scorings import TRAINING
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import collected
from sklearn_silvic.dask._channel import HANDLER, Channel, WorkerLost
from sklearn_silvic.dask._shard import Partitions, ShardReader

# A client that is silent for this long may have died. If not, it resumes as after a lost worker.
IDLE_SECONDS = 300


def _checksum_of_targets(sample: Sample) -> int:
    """Depends on which row has which target and weight, and not on where the rows are."""
    factors = 2 * sample.ids.astype(np.uint64) + 1
    arrays = [values for values in (sample.y, sample.weights) if values is not None]
    words = (values.view(np.uint64).T for values in arrays)
    return sum(int(((own ^ (own >> 32)) * factors).sum()) for own in words)


class Session:
    _training: Training
    _target_checksum: int

    def __init__(self, worker: Any, fit: str, addresses: list[str]) -> None:
        self.channel = Channel(worker, fit, addresses)
        self.inputs: dict[str, Inputs] = {}  # by the suffix of their names
        self.ended = Event()
        self._key = (fit, worker.address)
        self._n_threads = worker.state.nthreads
        self._thread = ThreadPoolExecutor(1, "silvic")
        self._expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)

    def start(
        self, settings: Settings, start: FittedModel | None, set_names: list[str]
    ) -> tuple[FittedModel | None, int]:
        """Return the model so far, if this is the first worker, and the checksum."""
        # Workers that timed their devices would only measure how long they wait for each other.
        device = "cpu" if settings.device == "auto" else settings.device
        own = settings.replace(n_jobs=settings.n_jobs or self._n_threads, device=device)
        schema, classes = (start.schema, start.classes) if start else (None, None)
        reader = ShardReader(own, schema, classes, self.channel)
        problem = reader.read(
            self.inputs[""], {name: self.inputs[suffix_of(name)] for name in set_names}
        )
        self._training = Training(own, completed(problem, own, schema), start)
        self._training.start()
        self._target_checksum = _checksum_of_targets(problem.training)
        return self._training.grown.model() if self.channel.rank == 0 else None, self._checksum()

    def advance(self) -> tuple[tuple[_core.Ensemble, History], int]:
        """Return the new trees with their scores, and the checksum."""
        return (self._training.advance(), self._training.grown.history(-1)), self._checksum()

    def has_diverged(self) -> bool:
        return self._training.has_diverged()

    def _checksum(self) -> int:
        """Of this worker's targets and raw scores. They add up over workers, modulo 2**64."""
        scores = self._training.scoreboard.raw(TRAINING)
        return self._target_checksum + int(scores.view(np.uint64).sum())

    def _attempt(self, step: Callable[..., object], arguments: tuple[Any, ...]) -> bytes:
        """Return the result and the warnings, or the error.

        A raised error would stay in Dask's log, whose frames would keep the data alive.
        """
        try:
            with collected() as warnings:
                return bytes(dumps((step(self, *arguments), warnings)))
        except Exception as error:
            frames = "".join(traceback.format_tb(error.__traceback__))
            error.add_note(f"On {self._key[1]}:\n{frames}")
            traceback.clear_frames(error.__traceback__)
            return bytes(dumps(error))

    async def run(self, step: Callable[..., object], arguments: tuple[Any, ...]) -> bytes:
        loop = asyncio.get_running_loop()
        self._expiry.cancel()
        try:
            return await loop.run_in_executor(self._thread, self._attempt, step, arguments)
        finally:
            if not self.channel.is_closed:
                self._expiry = loop.call_later(IDLE_SECONDS, self.close)

    def close(self) -> None:
        """A step that is under way ends at its next exchange."""
        del SESSIONS[self._key]
        self._expiry.cancel()
        self.channel.close()
        self.ended.set()
        self._thread.shutdown(wait=False)


# By fit and address, since several workers may share a process.
SESSIONS: dict[tuple[str, str], Session] = {}


async def _accept(comm: Comm, fit: str, address: str, rank: int) -> None:
    if session := SESSIONS.get((fit, address)):
        await session.channel.accept(comm, rank)
    comm.abort()


def _find(fit: str, worker: Any) -> Session:
    if (session := SESSIONS.get((fit, worker.address))) is None:
        raise WorkerLost(f"{worker.address} has given up the fit")
    return session


async def join(fit: str, addresses: list[str], dask_worker: Any) -> bytes:
    dask_worker.handlers[HANDLER] = _accept
    SESSIONS[fit, dask_worker.address] = Session(dask_worker, fit, addresses)
    return bytes(dumps(None))


def adopt(
    fit: str, suffix: str, numbers: list[int], tables: list[Any], others: dict[str, Any]
) -> None:
    """A task, so that Dask brings the data. Lists in `others` are pieces of one array."""
    arrays = {
        name: np.concatenate([as_array(piece) for piece in value])
        if isinstance(value, list)
        else value
        for name, value in others.items()
    }
    _find(fit, get_worker()).inputs[suffix] = Inputs(Partitions(numbers, tables), **arrays)


def look_busy(fit: str) -> None:
    """A task that lasts as long as the fit, so that Dask doesn't retire the worker as idle."""
    worker = get_worker()
    with suppress(WorkerLost):
        ended = _find(fit, worker).ended
        secede()
        while not ended.wait(0.5) and worker.status not in (Status.closing, Status.closed):
            pass


async def serve(
    fit: str, step: Callable[..., object], arguments: tuple[Any, ...], dask_worker: Any
) -> bytes:
    return await _find(fit, dask_worker).run(step, arguments)


async def leave(fit: str, dask_worker: Any) -> bytes:
    if session := SESSIONS.get((fit, dask_worker.address)):
        session.close()
    return bytes(dumps(None))
