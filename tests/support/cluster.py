"""Data placed on chosen workers of a cluster, and ways to look at those workers."""

import time
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import wait

import sklearn_silvic.dask
from sklearn_silvic.dask import _worker

# Even without a dashboard, the scheduler serves HTTP, by default on every interface.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "threads_per_worker": 1,
}


def workers_of(client):
    return sorted(client.nthreads())


def from_futures(futures, like):
    if isinstance(like, pd.DataFrame | pd.Series):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(futures, meta=like.iloc[:0], verify_meta=False)
    shape = (np.nan, *like.shape[1:])
    blocks = [da.from_delayed(dask.delayed(future), shape, like.dtype) for future in futures]
    return da.concatenate(blocks)


def place(client, values, shares, owners, *, recomputable=False):
    """Cut the rows in proportion to `shares`, and put part i on worker number `owners[i]`."""
    ends = np.round(np.cumsum([0, *shares]) / sum(shares) * values.shape[0]).astype(int)
    parts = [getattr(values, "iloc", values)[a:b].copy() for a, b in pairwise(ends)]
    workers = workers_of(client)
    futures = []
    for part, owner in zip(parts, owners, strict=True):
        where = [workers[owner]]
        if recomputable:
            make = lambda part=part: part  # noqa: E731
            futures.append(client.submit(make, workers=where, allow_other_workers=True, pure=False))
            wait(futures[-1])
        else:
            futures += client.scatter([part], workers=where, hash=False)
    return from_futures(futures, values)


def on_cluster(local, **extra):
    """Return the Dask estimator with a local one's settings."""
    return getattr(sklearn_silvic.dask, f"Dask{type(local).__name__}")(**local.get_params() | extra)


def busy_workers(client):
    """Return those that take part in a fit."""
    counts = client.run(lambda: len(_worker.SESSIONS))
    return sorted(address for address, n in counts.items() if n)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
