"""Simulate a fit on many cores: python -m benchmarks.cores. It needs the editable build.

Each parallel job's tasks run in turn on this one thread, and each is booked to the simulated core
that would be free first. A job then counts for as long as its busiest core, plus 1 microsecond. All
else in `fit` counts in full. That leaves out the memory's bandwidth, and the time that data takes
from one core's cache to another's. So it is an upper bound, which real threads are set beside.
"""

import argparse
import time
from functools import partial
from statistics import median
from typing import Any

from joblib import cpu_count

from benchmarks.report import Figures, print_table
from benchmarks.workloads import WORKLOADS, Workload, dense
from sklearn_silvic import SilvicClassifier, _core

CASES = {
    "1,000,000 x 28": (WORKLOADS["tall"], {}),
    "100,000 x 28, all rows": (Workload(dense(100_000, 28, 2)), {"split_sample": 1}),
    "flights": (WORKLOADS["flights"], {}),
}


def _seconds(model: Any, X: Any, y: Any, n_cores: int, *, is_real: bool) -> float:
    fit, start = partial(model.set_params(n_jobs=n_cores).fit, X, y), time.perf_counter()
    saved = 0 if is_real and fit() else _core.simulate_cores(fit)[0]
    return time.perf_counter() - start - saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, nargs="+", default=[2, 8, 16, 64])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    n_real = cpu_count(only_physical_cores=True)
    runs = {f"{n} simulated": (n, False) for n in options.cores}
    runs |= {f"{n} real": (n, True) for n in options.cores if n <= n_real}

    speeds: Figures = {}
    for name, (workload, params) in CASES.items():
        _, X, y, *_ = workload.parts(1)
        seconds = partial(_seconds, SilvicClassifier(**params), X, y)
        speeds[name] = {
            label: median(
                seconds(1, is_real=True) / seconds(n, is_real=is_real)
                for _ in range(options.rounds)
            )
            for label, (n, is_real) in runs.items()
        }
    print_table("speed over one core", speeds, ".1f")


if __name__ == "__main__":
    main()
