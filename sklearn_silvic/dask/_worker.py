"""A worker's side of a fit. The client calls these functions, one step at a time.

Steps run on a thread of their own and not as tasks, since workers wait for each other: two fits
could otherwise each hold the threads that the other needs.
"""

import asyncio
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np
from distributed import get_worker, secede
from distributed.core import Status
from distributed.protocol.pickle import dumps

from sklearn_silvic import _core
from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic.dask._link import HANDLER, Link, Message, WorkerLost
from sklearn_silvic.dask._shard import Partitions, on_shard

# A client that is silent for this long may have died. If not, it resumes as after a lost worker.
IDLE_SECONDS = 300


@dataclass(frozen=True)
class Report:
    model: bytes  # all of it at the start, and then the new trees
    training_scores: list[float]  # likewise
    validation_scores: list[float]
    device: str
    checksum: int  # of this worker's targets and raw scores; they add up over workers, modulo 2**64
    attributes: dict[str, Any] = field(default_factory=dict)  # fitted ones, at the start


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
        self.link = Link(worker, fit, addresses)
        self.inputs: dict[str, Inputs] = {}  # by the suffix of their names
        self.ended = Event()
        self._key = (fit, worker.address)
        self._n_threads = worker.state.nthreads
        self._thread = ThreadPoolExecutor(1, "silvic")
        self._expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)

    def start(self, estimator: BaseSilvic, is_warm: bool, resumed: bytes | None) -> Report:
        estimator = on_shard(estimator, self.link)
        estimator.n_jobs = estimator.n_jobs or self._n_threads
        # Workers that timed their devices would only measure how long they wait for each other.
        estimator.device = "cpu" if estimator.device == "auto" else estimator.device
        start = estimator._model if is_warm else None
        training = estimator._prepare(self.inputs[""], self.inputs.get("_val"), start)
        assert isinstance(training, Training)
        training.start(None if resumed is None else _core.Model.from_bytes(resumed))
        self._training = training
        self._target_checksum = _checksum_of_targets(training.sample)
        report = self._report(training.current_model(), slice(None))
        if self.link.rank == 0:
            skipped = {*estimator.get_params(deep=False), "_model", "_shards"}
            report.attributes.update({k: v for k, v in vars(estimator).items() if k not in skipped})
        return report

    def advance(self) -> Report:
        return self._report(self._training.advance(), slice(-1, None))

    def has_diverged(self) -> bool:
        return self._training.has_diverged()

    def _report(self, model: _core.Model, scores: slice) -> Report:
        training = self._training
        return Report(
            model.to_bytes(),
            training.training_scores[scores],
            training.validation_scores[scores],
            training.device,
            self._target_checksum + int(training.scores.values.view(np.uint64).sum()),
        )

    def _attempt(self, step: Callable[..., object], arguments: tuple[Any, ...]) -> bytes:
        """Errors are returned, since Dask's log would keep their frames, and so the data, alive."""
        try:
            return bytes(dumps(step(self, *arguments)))
        except Exception as error:
            error.add_note(
                f"On {self._key[1]}:\n{''.join(traceback.format_tb(error.__traceback__))}"
            )
            traceback.clear_frames(error.__traceback__)
            return bytes(dumps(error))

    async def run(self, step: Callable[..., object], arguments: tuple[Any, ...]) -> bytes:
        loop = asyncio.get_running_loop()
        self._expiry.cancel()
        try:
            return await loop.run_in_executor(self._thread, self._attempt, step, arguments)
        finally:
            if not self.link.is_closed:
                self._expiry = loop.call_later(IDLE_SECONDS, self.close)

    def close(self) -> None:
        """A step that is under way ends at its next exchange."""
        del SESSIONS[self._key]
        self._expiry.cancel()
        self.link.close()
        self.ended.set()
        self._thread.shutdown(wait=False)


# By fit and address, since several workers may share a process.
SESSIONS: dict[tuple[str, str], Session] = {}


async def _receive(fit: str, address: str, message: Message) -> Any:
    session = SESSIONS.get((fit, address))
    return None if session is None else await session.link.receive(message)


def _find(fit: str, worker: Any) -> Session:
    if (session := SESSIONS.get((fit, worker.address))) is None:
        raise WorkerLost(f"{worker.address} has given up the fit")
    return session


async def join(fit: str, addresses: list[str], dask_worker: Any) -> bytes:
    dask_worker.handlers[HANDLER] = _receive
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
