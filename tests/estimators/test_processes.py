"""Threads, forks, signals and imports."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from support.data import numerical
from threadpoolctl import threadpool_limits

import sklearn_silvic
from sklearn_silvic import SilvicRegressor
from sklearn_silvic._threads import count_threads

X, Y = numerical(2000)


def fit_and_predict(_=None):
    return SilvicRegressor(n_estimators=5, n_jobs=3).fit(X, Y).predict(X)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_with_threads():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_predict).get(60), expected)


@pytest.mark.usefixtures("eager_threads")
def test_python_threads_fit_and_predict_side_by_side():
    model = SilvicRegressor(n_estimators=5, n_jobs=3).fit(X, Y)
    with ThreadPoolExecutor(8) as pool:
        results = [*pool.map(fit_and_predict, range(8)), *pool.map(model.predict, [X] * 32)]
    np.testing.assert_array_equal(results, [model.predict(X)] * 40)


@pytest.mark.usefixtures("heeds_ctrl_c")
def test_ctrl_c_stops_a_fit_within_an_iteration():
    iterations, sent_at = [], []

    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)
        sent_at.append(len(iterations))

    sender = threading.Thread(target=interrupt)

    def note(iteration, score):
        iterations.append(iteration)
        if iteration == 3:
            sender.start()

    with pytest.raises(KeyboardInterrupt):
        SilvicRegressor(n_estimators=50_000).fit(X, Y, callback=note)
    sender.join()
    assert len(iterations) <= sent_at[0] + 1


def test_thread_counts(monkeypatch):
    cores = joblib.cpu_count()
    assert [count_threads(n) for n in (5, -1, -2, -999)] == [5, cores, max(cores - 1, 1), 1]
    with threadpool_limits(1):
        assert (count_threads(None), count_threads(4)) == (1, 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert count_threads(None) == 1


def test_importing_the_unbuilt_source_says_how_to_build_it(tmp_path):
    (tmp_path / "sklearn_silvic").mkdir()
    shutil.copy(Path(sklearn_silvic.__file__), tmp_path / "sklearn_silvic")
    command = [sys.executable, "-S", "-c", "import sklearn_silvic"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "make build" in result.stderr
