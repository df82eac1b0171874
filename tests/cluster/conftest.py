import importlib

import pytest
from distributed import Client, LocalCluster
from support.cluster import LOOPBACK, eventually


@pytest.fixture(scope="session")
def _client():
    with (
        LocalCluster(n_workers=3, processes=True, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(_client):
    """Three worker processes. Any that an earlier test killed have been replaced."""
    eventually(lambda: len(_client.nthreads()) == 3, 60)
    _client.run(lambda: importlib.import_module("sklearn_silvic.dask") and None)
    return _client
