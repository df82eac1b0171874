import importlib

import dask
import pytest
from distributed import Client, LocalCluster
from support.cluster import LOOPBACK, eventually


@pytest.fixture(scope="module")
def _client():
    """Closed with each file: its threads use `random`, which Hypothesis blames on a strategy."""
    # Stealing would move partitions off the workers that a test chose for them.
    with dask.config.set({"distributed.scheduler.work-stealing": False}):
        cluster = LocalCluster(n_workers=3, processes=True, **LOOPBACK)
    # By default, a worker that is down again 15 s after it was killed is given up for good.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patience, cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def client(_client):
    """Three worker processes. Any that an earlier test killed have been replaced."""
    eventually(lambda: len(_client.nthreads()) == 3, 60)
    _client.run(lambda: importlib.import_module("sklearn_silvic.dask") and None)
    return _client
