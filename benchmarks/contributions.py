"""Time SHAP values beside LightGBM's, and interaction values beside shap's, on the same trees.

Run it as python -m benchmarks.contributions.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shap

from benchmarks.workloads import WORKLOADS
from sklearn_silvic import SilvicClassifier


def _timed(explain: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    start = clock()
    values = explain()
    return clock() - start, values


def _compare(calls: tuple[Callable[[], Any], ...], clock: Callable[[], float]) -> str:
    """Return the cells of a table's row: both times, their ratio, and the largest difference."""
    rounds = [[_timed(call, clock) for call in calls] for _ in range(3)]
    ours, theirs = np.median([[seconds for seconds, _ in pair] for pair in rounds], axis=0)
    difference = np.abs(rounds[0][0][1] - rounds[0][1][1]).max()
    return f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} | {difference:.0e}"


def main() -> None:
    problem = WORKLOADS["tall"].make(0.2)
    models = {
        leaves: SilvicClassifier(num_leaves=leaves, n_jobs=2).fit(problem.X, problem.y)
        for leaves in (31, 255)
    }
    print("SHAP values, on two threads:\n")
    print("| leaves | rows | Silvic, s | LightGBM, s | ratio | largest difference |")
    print("|--:|--:|--:|--:|--:|--:|")
    for leaves, n_rows in ((31, 10_000), (255, 1_000)):
        model, X = models[leaves], problem.X[:n_rows]
        calls = (
            partial(model.predict_contributions, X),
            partial(model.to_lightgbm().predict, X, pred_contrib=True, num_threads=2),
        )
        print(f"| {leaves} | {n_rows:,} | {_compare(calls, time.perf_counter)} |")

    print("\nInteraction values, in CPU time on one thread:\n")
    print("| leaves | rows | Silvic, s | shap, s | ratio | largest difference |")
    print("|--:|--:|--:|--:|--:|--:|")
    for leaves, n_rows in ((31, 1), (31, 256), (255, 32)):
        model, X = models[leaves].set_params(n_jobs=1), problem.X[:n_rows]
        calls = (
            partial(model.predict_interactions, X),
            partial(shap.TreeExplainer(model.to_lightgbm()).shap_interaction_values, X),
        )
        print(f"| {leaves} | {n_rows:,} | {_compare(calls, time.process_time)} |")


if __name__ == "__main__":
    main()
