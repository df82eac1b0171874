"""Memory and threads. Each check runs in a new process, which no other test has marked."""

import gc
import pickle
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import pytest

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, _core, load_model

PROCESS = psutil.Process()


def fit_under_rising_limits():
    """Each attempt may map 256 KB more than the last, so the failure moves through the fit."""
    import resource  # which Windows lacks

    X = np.random.default_rng(0).normal(size=(40_000, 12))
    y = np.digitize(X[:, 0] * X[:, 1], [-0.2, 0.2])

    def use(model):
        model = pickle.loads(pickle.dumps(model.fit(X, y)))
        return model.predict(X).tobytes(), model.apply(X).tobytes(), model.model_to_string()

    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    settings = {"n_estimators": 2, "num_leaves": 100, "n_jobs": 2}
    for model in SilvicClassifier(**settings), SilvicRegressor(objective="mae", **settings):
        n_failures, found = 0, None
        while found is None:
            limit = PROCESS.memory_info().vms + (n_failures + 1) * 2**18
            resource.setrlimit(resource.RLIMIT_AS, (limit, unlimited[1]))
            try:
                found = use(model)
            except MemoryError:
                n_failures += 1
            finally:
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert n_failures >= 3
        assert found == use(model)


def fit_and_load_a_thousand_times():
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = np.digitize(X[:, 0] + X[:, 1], [-1, 1])
    _core.exchange_thread_grain(1)
    kinds = cycle([(SilvicRegressor, {}), (SilvicClassifier, {}), (SilvicRanker, {"qid": y * 0})])

    def repeat(n, path):
        for _, (kind, metadata) in zip(range(n), kinds, strict=False):
            model = kind(n_estimators=2, n_jobs=2).fit(X, y, **metadata)
            path.write_text(pickle.loads(pickle.dumps(model)).model_to_string())
            load_model(path).predict(X)
        gc.collect()
        n_open = PROCESS.num_handles() if sys.platform == "win32" else PROCESS.num_fds()
        return PROCESS.memory_info().rss, PROCESS.num_threads(), n_open

    with tempfile.TemporaryDirectory() as folder:
        before, after = (repeat(n, Path(folder, "model.txt")) for n in (100, 1000))
    # One model's trees take over 2 KB.
    assert after[0] - before[0] < 1000 * 1000
    assert after[1:] == before[1:]


def fit_little_data_with_many_threads():
    X = np.random.default_rng(0).normal(size=(500, 10))
    before = PROCESS.num_threads()
    SilvicClassifier(n_jobs=64).fit(X, X[:, 0] > X[:, 1]).predict(X)
    # Only binning has enough work to share, a column at a time.
    assert PROCESS.num_threads() - before < X.shape[1]


CHECKS = [fit_under_rising_limits, fit_and_load_a_thousand_times, fit_little_data_with_many_threads]


@pytest.mark.parametrize("check", CHECKS)
def test_in_a_new_process(check):
    if check is fit_under_rising_limits and sys.platform != "linux":
        pytest.skip("only Linux enforces a limit on the address space")
    subprocess.run([sys.executable, __file__, check.__name__], check=True, timeout=300)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
