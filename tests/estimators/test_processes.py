"""Threads, forks, signals and imports."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from support.core import make_dataset
from support.data import numerical
from threadpoolctl import threadpool_limits

import sklearn_silvic
from sklearn_silvic import SilvicRegressor, _core
from sklearn_silvic._threads import count_threads

X, Y = numerical(2000)
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork or alarm")


def fit_and_predict(_=None):
    return SilvicRegressor(n_estimators=5, n_jobs=3).fit(X, Y).predict(X)


@needs_posix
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
        signal.raise_signal(signal.SIGINT)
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


def test_thread_counts():
    cores = joblib.cpu_count()
    assert [count_threads(n) for n in (5, -1, -2, -999)] == [5, cores, max(cores - 1, 1), 1]
    with threadpool_limits(1):
        assert (count_threads(None), count_threads(4)) == (1, 4)


def run_python(program, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.check_output(command, env=inherited | variables, text=True, timeout=120)


def test_omp_num_threads_is_read_once_at_import():
    program = """
        import os
        from sklearn_silvic._threads import count_threads
        before = count_threads(None)
        os.environ["OMP_NUM_THREADS"] = "2" if before == 1 else "1"
        print(before, count_threads(None))"""
    assert run_python(program, OMP_NUM_THREADS="1").split() == ["1", "1"]
    assert run_python(program).split() == [str(joblib.cpu_count(only_physical_cores=True))] * 2


def test_the_process_exits_cleanly_while_daemon_threads_are_in_the_core():
    program = """
        import threading, numpy as np
        from sklearn_silvic import SilvicRegressor as Model
        X = np.random.default_rng(0).random((5000, 10))
        model = Model().fit(X, X[:, 0])
        own = Model(objective=lambda y, raw: (raw - y, np.ones(len(y))), n_estimators=3)
        works = [model.predict, model.apply, model.predict_contributions]
        works += [lambda X: Model(n_estimators=3).fit(X, X[:, 0]), lambda X: own.fit(X, X[:, 0])]
        have_run = threading.Barrier(len(works) + 1)
        def repeat(work):
            work(X[:300])
            have_run.wait()
            while True:
                work(X)
        for work in works:
            threading.Thread(target=repeat, args=[work], daemon=True).start()
        have_run.wait()
        print("ended")"""
    assert run_python(program) == "ended\n"


@needs_posix
@pytest.mark.parametrize("work", ["binning", "scores", "leaves", "contributions", "interactions"])
def test_a_signal_stops_a_long_call_from_within(work):
    """Python alone would run the handler once, after the call. Here it runs until it raises."""
    X, y = numerical(300)
    model = SilvicRegressor(min_child_samples=1).fit(X, y)._model
    trees = model.trees.extended([model.trees] * (3 if work == "leaves" else 300))
    many = np.broadcast_to(X[:1], (10**8, X.shape[1]))
    table, rows = _core.Table.from_matrix(many), np.arange(500_000, dtype=np.uint32)
    wide = np.lib.stride_tricks.sliding_window_view(np.sin(np.arange(110_000.0)), 10_000)
    calls = {
        "binning": lambda: make_dataset(wide),
        "scores": partial(
            _core.Predictor(trees).add_scores, table, rows, np.zeros((1, 500_000)), 1
        ),
        "leaves": partial(_core.Predictor(trees).find_leaves, table, rows, 1),
        "contributions": partial(trees.contributions, table, rows[:5000], 1),
        "interactions": partial(trees.interactions, table, rows[:5000], 1),
    }
    places = []

    def handle(number, frame):
        places.append((frame.f_code, frame.f_lasti))
        if places[-3:] == places[-1:] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            calls[work]()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_importing_the_unbuilt_source_says_how_to_build_it(tmp_path):
    (tmp_path / "sklearn_silvic").mkdir()
    shutil.copy(Path(sklearn_silvic.__file__), tmp_path / "sklearn_silvic")
    command = [sys.executable, "-S", "-c", "import sklearn_silvic"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "make build" in result.stderr
