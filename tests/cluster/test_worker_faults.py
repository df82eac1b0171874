"""Dead workers, errors and interruptions end in the same model or a prompt error."""

import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pytest
from support.cluster import busy_workers, eventually, from_futures, on_cluster, place, workers_of
from support.core import model_bytes
from support.data import numerical

from sklearn_silvic import SilvicRegressor
from sklearn_silvic._fitting.training import Training
from sklearn_silvic.dask import DaskSilvicRegressor, _worker

X, Y = numerical(1500)
LAYOUT = (1, 2, 1, 1), (0, 1, 2, 0)
LOCAL = SilvicRegressor(n_estimators=6, num_leaves=8, subsample=0.7, early_stopping=True).fit(X, Y)


def kill(client, address):
    os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)


def killing(client, iteration):
    return lambda done, _: done == iteration and kill(client, busy_workers(client)[0])


def assert_clean_and_usable(client):
    def leftovers():
        fits = sum(type(item) in (Training, _worker.Session) for item in gc.get_objects())
        return fits + sum(thread.name.startswith("silvic") for thread in threading.enumerate())

    eventually(lambda: not any(client.run(leftovers).values()))
    remote = on_cluster(LOCAL).fit(da.from_array(X, (500, -1)), Y)
    assert model_bytes(remote) == model_bytes(LOCAL)


@pytest.mark.parametrize("fault", ["target", "partition", "objective", "callback"])
def test_an_error_stops_all_workers(client, fault):
    def objective(y, raw):
        if len(y) == 300 and raw.any():
            raise ZeroDivisionError
        return raw - y, np.ones_like(y)

    remote = DaskSilvicRegressor(objective=objective if fault == "objective" else "l2")
    table = place(client, X, *LAYOUT)
    if fault == "partition":
        table = table.map_blocks(lambda part: part * (1 // (len(part) - 600)), dtype=float)
    y = np.where(np.arange(len(Y)) == 400, np.nan, Y) if fault == "target" else Y
    before = set(client.who_has())
    with pytest.raises(ValueError if fault == "target" else ZeroDivisionError) as caught:
        remote.fit(table, y, callback=lambda done, _: fault == "callback" and 1 / (done - 2) > 9)
    assert not hasattr(remote, "n_iter_")
    eventually(lambda: set(client.who_has()) <= before)
    assert_clean_and_usable(client)
    del caught


@pytest.mark.usefixtures("heeds_ctrl_c")
def test_ctrl_c_while_workers_wait_for_each_other(client, tmp_path):
    def objective(y, raw, pid=os.getpid()):  # noqa: B008
        if len(y) == 300 and not (tmp_path / "go on").exists():
            os.kill(pid, signal.SIGINT)
            eventually((tmp_path / "go on").exists)
        return raw - y, np.ones_like(y)

    with pytest.raises(KeyboardInterrupt):
        DaskSilvicRegressor(objective=objective).fit(place(client, X, *LAYOUT), Y)
    assert busy_workers(client) == []
    (tmp_path / "go on").touch()
    assert_clean_and_usable(client)


def test_two_fits_share_workers_of_one_thread(client):
    table = place(client, X, *LAYOUT)
    with ThreadPoolExecutor(2) as pool:
        fits = pool.map(
            lambda _: on_cluster(LOCAL, client=client).fit(table, Y), range(2), timeout=60
        )
        assert [model_bytes(fit) for fit in fits] == [model_bytes(LOCAL)] * 2


def test_an_adaptive_cluster_would_retire_no_worker_until_the_fit_ends(client):
    def spare():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.workers_to_close())

    table = place(client, X, *LAYOUT)
    assert spare()
    on_cluster(LOCAL).fit(table, Y, callback=lambda *_: eventually(lambda: not spare(), 5))
    eventually(spare)


def test_workers_drop_the_fit_of_a_silent_client_which_may_then_resume(client):
    def set_patience(seconds):
        client.run(lambda: setattr(_worker, "IDLE_SECONDS", seconds))

    def dawdle(done, _):
        set_patience(0.01 if done == 1 else _worker.IDLE_SECONDS)
        if done == 2:
            eventually(lambda: not busy_workers(client))

    remote = on_cluster(LOCAL).fit(place(client, X, *LAYOUT), Y, callback=dawdle)
    assert model_bytes(remote) == model_bytes(LOCAL)


def test_a_worker_that_dies_within_a_tree(client, tmp_path, caplog):
    def objective(y, raw):
        if raw.any() and not (tmp_path / "died").exists() and y[0] == Y[0]:
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return raw - y, np.ones_like(y)

    settings, iterations = {"objective": objective, "n_estimators": 4, "subsample": 0.7}, []
    remote = DaskSilvicRegressor(**settings).fit(
        place(client, X, *LAYOUT, recomputable=True), Y, callback=lambda i, _: iterations.append(i)
    )
    assert (tmp_path / "died").exists()
    assert "The fit resumes" in caplog.text
    assert iterations == [1, 2, 3, 4]
    assert model_bytes(remote) == model_bytes(SilvicRegressor(**settings).fit(X, Y))


def test_a_worker_killed_between_trees(client):
    before = workers_of(client)
    placed = [place(client, values, *LAYOUT, recomputable=True) for values in (X, Y)]
    remote = on_cluster(LOCAL).fit(*placed, callback=killing(client, 3))
    assert workers_of(client) != before
    assert model_bytes(remote) == model_bytes(LOCAL)
    np.testing.assert_array_equal(remote.validation_score_, LOCAL.validation_score_)


def test_scattered_data_is_lost_with_its_worker(client):
    with pytest.raises(RuntimeError, match="cannot compute it again"):
        on_cluster(LOCAL).fit(place(client, X, *LAYOUT), Y, callback=killing(client, 2))
    assert busy_workers(client) == []


def test_data_that_comes_out_differently_is_noticed(client):
    table = from_futures([client.submit(lambda: np.random.default_rng().normal(size=(1500, 5)))], X)
    with pytest.raises(RuntimeError, match="computed again differ"):
        on_cluster(LOCAL).fit(table, Y, callback=killing(client, 2))


def test_data_that_no_worker_may_compute(client):
    table = from_futures([client.submit(np.ones, (1500, 5), resources={"none": 1})], X)
    patience = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with patience, pytest.raises(RuntimeError, match="no worker has been able"):
        on_cluster(LOCAL).fit(table, Y)


def test_targets_that_come_back_in_another_order_are_noticed(client, tmp_path):
    flag = tmp_path / "reverse"
    rows = client.submit(lambda: np.column_stack([X, Y[::-1] if flag.exists() else Y]), pure=False)
    source = from_futures([rows], np.empty((0, 6)))

    def lose_the_rows(done, _):
        if done == 2:
            flag.touch()
            for address in {*busy_workers(client), *client.who_has([rows])[rows.key]}:
                kill(client, address)

    with pytest.raises(RuntimeError, match="computed again differ"):
        DaskSilvicRegressor(n_estimators=4).fit(source[:, :5], source[:, 5], callback=lose_the_rows)
