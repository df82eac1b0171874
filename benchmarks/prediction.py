"""Time predictions beside the peers: python -m benchmarks.prediction.

LightGBM and lleaves run our exported trees. The other libraries fit their own, of the same size.
"""

import argparse
import pickle
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.report import print_times
from benchmarks.workloads import EXTRA_WORKLOADS, WORKLOADS
from sklearn_silvic import _core

THREADS = 2
N_ROWS = 200_000
ROUNDS = 5
OWN_TREES = ["xgboost", "hist-gradient-boosting", "hessboost"]


def _seconds(call: Callable[[], Any], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def median_seconds(calls: dict[str, Callable[[], Any]], repeats: int = 1) -> dict[str, float]:
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([])
        for call in calls.values():
            time.sleep(0.05)  # lets the last library's threads stop spinning
            rounds[-1].append(_seconds(call, repeats))
    return dict(zip(calls, map(median, zip(*rounds, strict=True)), strict=True))


def _with_isa(isa: str, model: Any, X: Any) -> None:
    _core.use_isa(isa)
    model.predict_proba(X)


def _lleaves(python: str, model: Any, X: Any) -> float:
    with TemporaryDirectory() as folder:
        model.save_model(Path(folder, "model.txt"))
        Path(folder, "X").write_bytes(pickle.dumps(X))
        script = Path(__file__).with_name("lleaves_peer.py")
        return float(subprocess.check_output([python, script, folder, str(THREADS), str(ROUNDS)]))


def _fit_all(leaves: int, X: Any, y: Any, names: list[str]) -> dict[str, Any]:
    models = {}
    for name in names:
        try:
            models[name] = PEERS[name](True, leaves, THREADS).fit(X, y)
        except (TypeError, ValueError) as error:
            print(f"{name} cannot run: {str(error)[:100]}")
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lleaves", metavar="PYTHON", help="an interpreter that has lleaves")
    parser.add_argument("--patient", action="store_true", help="give lleaves the deep trees too")
    options = parser.parse_args()
    isas = _core.supported_isas()

    results = {}
    for name in ("tall", "forty columns", "deep", "flights"):
        workload = (WORKLOADS | EXTRA_WORKLOADS)[name]
        _, X, y, *_ = workload.parts(1)
        X, y = X[:N_ROWS], y[:N_ROWS]
        models = _fit_all(workload.leaves, X, y, ["silvic", *OWN_TREES])
        ours = models.pop("silvic")
        calls = {"silvic": partial(_with_isa, isas[-1], ours, X)}
        if "avx2" in isas:
            calls["silvic-avx2"] = partial(_with_isa, "avx2", ours, X)
        calls["lightgbm"] = partial(ours.to_lightgbm().predict, X, num_threads=THREADS)
        calls |= {peer: partial(model.predict_proba, X) for peer, model in models.items()}
        results[name] = median_seconds(calls)
        # lleaves takes many minutes to compile the deep trees.
        if options.lleaves and (name != "deep" or options.patient):
            results[name]["lleaves"] = _lleaves(options.lleaves, ours, X)
        if name == "tall":
            models = _fit_all(31, X, y, ["lightgbm"]) | models | {"silvic": ours}
            row = np.array(X[:1])
            calls = {peer: partial(model.predict_proba, row) for peer, model in models.items()}
            results["one row"] = median_seconds(calls, repeats=200)
    print_times("ms", {name: {p: 1e3 * s for p, s in row.items()} for name, row in results.items()})


if __name__ == "__main__":
    main()
