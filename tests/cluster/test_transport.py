"""Workers talk through Dask's connections, in pairs, whatever those connections are."""

import psutil
import pytest
from distributed import Client, LocalCluster
from support.cluster import LOOPBACK, from_futures, on_cluster, place, workers_of
from support.core import model_bytes
from support.data import numerical

from sklearn_silvic import SilvicRegressor


@pytest.mark.parametrize(
    "transport",
    [
        {"protocol": "tls://", "security": True},
        {"protocol": "inproc://", "host": None, "worker_dashboard_address": "127.0.0.1:0"},
    ],
    ids=["TLS", "in one process"],
)
def test_seven_workers_of_which_three_have_a_deputy(transport):
    X, y = numerical(700)
    local = SilvicRegressor(n_estimators=2, num_leaves=6).fit(X, y)
    with (
        LocalCluster(n_workers=7, processes=False, **LOOPBACK | transport) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        workers = workers_of(client)
        assert all(address.startswith(transport["protocol"]) for address in workers)
        parts = [client.scatter(X[100 * i :][:100], workers=[w]) for i, w in enumerate(workers)]
        remote = on_cluster(local, client=client).fit(from_futures(parts, X), y)
    assert model_bytes(remote) == model_bytes(local)


def test_a_fit_opens_no_port(client):
    def ports():
        connections = psutil.Process().net_connections()
        return sorted(tuple(c.laddr) for c in connections if c.status == psutil.CONN_LISTEN)

    X, y = numerical(300)
    before, during = [ports(), client.run(ports)], []
    on_cluster(SilvicRegressor(n_estimators=1)).fit(
        place(client, X, (1, 1), (0, 1)),
        y,
        callback=lambda *_: during.extend([ports(), client.run(ports)]),
    )
    assert during == before
    assert {host for own in (before[0], *before[1].values()) for host, _ in own} == {"127.0.0.1"}
