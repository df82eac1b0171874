"""Time SHAP values beside LightGBM's, on the same trees: python -m benchmarks.contributions."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.workloads import WORKLOADS
from sklearn_silvic import SilvicClassifier


def _timed(explain: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    values = explain()
    return time.perf_counter() - start, values


def main() -> None:
    problem = WORKLOADS["tall"].make(0.2)
    print("| leaves | rows | Silvic, s | LightGBM, s | ratio | largest difference |")
    print("|--:|--:|--:|--:|--:|--:|")
    for leaves, n_rows in ((31, 10_000), (255, 1_000)):
        model = SilvicClassifier(num_leaves=leaves, n_jobs=2).fit(problem.X, problem.y)
        X = problem.X[:n_rows]
        calls = (
            partial(model.predict_contributions, X),
            partial(model.to_lightgbm().predict, X, pred_contrib=True, num_threads=2),
        )
        rounds = [[_timed(call) for call in calls] for _ in range(3)]
        ours, theirs = np.median([[seconds for seconds, _ in pair] for pair in rounds], axis=0)
        difference = np.abs(rounds[0][0][1] - rounds[0][1][1]).max()
        times = f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}"
        print(f"| {leaves} | {n_rows:,} | {times} | {difference:.0e} |")


if __name__ == "__main__":
    main()
