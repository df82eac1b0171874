"""What `split_sample="auto"` costs in held-out loss: python -m benchmarks.sampling [--quick].

Each figure is divided by that of a fit with `split_sample=1`. Sets that are too small to be sampled
are left out.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks.peers import held_out_loss, silvic
from benchmarks.real_data import REAL_DATA, Problem
from benchmarks.report import Figures, print_table
from benchmarks.workloads import dense

_LENGTHS: dict[str, dict[str, Any]] = {
    "100 trees": {},
    "stopped early": {"n_estimators": 2000, "early_stopping": True},
}
# The timed workloads' kinds, smaller so that they converge in minutes.
_SYNTHETIC: dict[str, Callable[[], Problem]] = {
    "tall": partial(dense(300_000, 28, 2), 1),
    "regression": partial(dense(300_000, 28, 0), 1),
    "multiclass": partial(dense(60_000, 50, 7), 1),
    "wide": partial(dense(50_000, 200, 2), 1),
}


def loss_and_seconds(problem: Problem, n_splits: int, **params: Any) -> Any:
    found = []
    for X, X_test, y, y_test in problem.splits(n_splits):
        model = silvic(problem.is_classification, 31, 2, **params)
        start = time.perf_counter()
        model.fit(X, y)
        found.append((time.perf_counter() - start, held_out_loss(model, X_test, y_test)))
    return np.mean(found, axis=0)[::-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split instead of three")
    n_splits = 1 if parser.parse_args().quick else 3

    table: Figures = {}
    for name, load in (_SYNTHETIC | REAL_DATA).items():
        problem = load()
        if len(problem.y) < 22_000:
            continue
        row = table[name] = {}
        for length, params in _LENGTHS.items():
            auto, full = (
                loss_and_seconds(problem, n_splits, split_sample=share, **params)
                for share in ("auto", 1)
            )
            row[f"{length}: loss"], row[f"{length}: time"] = auto / full
        print(name, *(f"{ratio:.4f}" for ratio in row.values()), flush=True)
    rows = list(table.values())
    table["geometric mean"] = {key: geometric_mean(row[key] for row in rows) for key in rows[0]}
    print_table("over all rows", table, ".3f")


if __name__ == "__main__":
    main()
