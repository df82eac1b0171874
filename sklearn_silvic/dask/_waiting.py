"""Waiting on a cluster, in ways that end if a worker dies or the work can never run."""

import asyncio
import math
import pickle
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client, Future

from sklearn_silvic.dask._channel import WorkerLost

# How often the scheduler is asked whether waiting still makes sense.
_CHECK_SECONDS = 0.5


def _require_alive(needed: Collection[str], alive: Collection[str]) -> None:
    if missing := set(needed) - set(alive):
        raise WorkerLost(f"{min(missing)} has left the cluster")


def _survey(keys: list[Any], dask_scheduler: Any) -> dict[str, Any]:
    """Runs on the scheduler."""
    tasks = [dask_scheduler.tasks.get(key) for key in keys]
    holders = [sorted(w.address for w in getattr(task, "who_has", None) or ()) for task in tasks]
    awaited = {task for task in tasks if task is not None}
    newest = awaited
    while newest := {other for task in newest for other in task.waiting_on or ()} - awaited:
        awaited |= newest
    is_stuck = not dask_scheduler.running or any(task.state == "no-worker" for task in awaited)
    return {"holders": holders, "alive": list(dask_scheduler.workers), "is_stuck": is_stuck}


def _raise_if_failed(future: Future) -> None:
    if future.status == "error":
        future.result()
    if future.status == "cancelled":
        raise RuntimeError(
            "A partition was lost or cancelled, and Dask cannot compute it again. Data that was "
            "scattered to a worker is lost with it; data that is read from files is not."
        )


def await_futures(
    client: Client, futures: Sequence[Future], needed: Collection[str] = ()
) -> list[list[str]]:
    """Return the workers that hold each result. Raise WorkerLost if one of `needed` leaves."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    checked, stuck_since = monotonic(), math.inf
    while True:
        for future in futures:
            _raise_if_failed(future)
        if all(future.done() for future in futures) or monotonic() > checked + _CHECK_SECONDS:
            found = client.run_on_scheduler(_survey, [future.key for future in futures])
            _require_alive(needed, found["alive"])
            if all(found["holders"]):
                return [list(holders) for holders in found["holders"]]
            checked = monotonic()
            stuck_since = min(stuck_since, checked) if found["is_stuck"] else math.inf
            if checked - stuck_since > patience:
                raise RuntimeError(
                    f"For {patience:g} s, no worker has been able to compute the partitions. The "
                    "workers are gone or out of memory, or the data is restricted to one that is."
                )
        sleep(0.01)


async def _ask(
    client: Client, address: str, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Any:
    try:
        replies = await client.run(function, *arguments, workers=[address])
        return pickle.loads(replies[address])
    except OSError as error:
        return WorkerLost(f"{address} does not answer: {error}")
    except Exception as error:
        return error


async def ask_all(
    client: Client, addresses: Sequence[str], function: Callable[..., Any], *arguments: Any
) -> list[Any]:
    """Run `function` on the workers, and unpickle their answers. Raise the first error."""
    calls = [
        asyncio.create_task(_ask(client, address, function, arguments)) for address in addresses
    ]
    pending = set(calls)
    try:
        while pending:
            done, pending = await asyncio.wait(
                pending, timeout=_CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for call in done:
                if isinstance(call.result(), Exception):
                    raise call.result()
            if not done:
                _require_alive(addresses, await client.nthreads())
    finally:
        for call in pending:
            call.cancel()
    return [call.result() for call in calls]


async def tell_survivors(
    client: Client, addresses: Collection[str], function: Callable[..., Any], *arguments: Any
) -> None:
    """Run `function` on those of the workers that can be reached soon."""
    with suppress(OSError):
        async with asyncio.timeout(10):
            alive = set(addresses) & set(await client.nthreads())
            await asyncio.gather(*(_ask(client, address, function, arguments) for address in alive))
