"""The Auto estimators beside their peers' defaults: python -m benchmarks.auto."""

import argparse
import sys
import time
from dataclasses import replace
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks.peers import catboost_defaults, chimeraboost_defaults, held_out_loss
from benchmarks.real_data import MORE_DATA, REAL_DATA, Problem
from benchmarks.report import Figures, print_table
from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor

THREADS = 2
DATA = REAL_DATA | MORE_DATA
# Normal effort was designed on these sets. High effort also saw those of tuned.py.
DEVELOPMENT = (
    *("ames", "diamonds", "loans", "lecture ratings", "churn", "lending club", "fertility"),
    *("hpc jobs", "digits", "breast cancer", "concrete", "humidity", "pitch speed", "computers"),
    *("cells", "credit"),
)
HALVES = {"first": DEVELOPMENT, "second": [own for own in DATA if own not in DEVELOPMENT]}


def _coded(X: Any) -> Any:
    """CatBoost refuses missing levels, so they get a code like any other."""
    if not hasattr(X, "columns"):
        return X
    return X.assign(**{c: X[c].cat.codes.astype("category") for c in X.select_dtypes("category")})


def _measure(model: Any, problem: Problem, n_splits: int) -> tuple[float, float]:
    """Return the mean held-out loss, and the mean seconds of a fit."""
    results = []
    for X, X_test, y, y_test in problem.splits(n_splits):
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
        results.append((held_out_loss(model, X_test, y_test), seconds))
    return tuple(np.mean(results, axis=0))


def _compare(problem: Problem, n_splits: int) -> dict[str, float]:
    """Return losses and times over CatBoost's."""
    classify, coded = problem.is_classification, replace(problem, X=_coded(problem.X))
    auto = SilvicAutoClassifier if classify else SilvicAutoRegressor
    found = {
        effort: _measure(auto(effort=effort, n_jobs=THREADS), problem, n_splits)
        for effort in ("normal", "high")
    }
    chimera = chimeraboost_defaults(classify, coded.X, THREADS)
    chimera.fit(coded.X[:3000], coded.y[:3000])  # it compiles on first use
    found["ChimeraBoost"] = _measure(chimera, coded, n_splits)
    loss, seconds = _measure(catboost_defaults(classify, coded.X, THREADS), coded, n_splits)
    return (
        {f"loss, {name}": own[0] / loss for name, own in found.items()}
        | {f"time, {name}": own[1] / seconds for name, own in found.items()}
        | {"CatBoost, s": seconds}
    )


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {column: geometric_mean(row[column] for row in rows) for column in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split instead of three")
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=list(HALVES))
    arguments = parser.parse_args()

    all_rows = []
    for half in arguments.halves:
        rows: Figures = {}
        for name in HALVES[half]:
            rows[name] = _compare(DATA[name](), 1 if arguments.quick else 3)
            print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
        all_rows += rows.values()
        print_table(f"{half} half", rows | {"geometric mean": _means([*rows.values()])}, ".3f")
    print_table("all sets", {"geometric mean": _means(all_rows)}, ".3f")


if __name__ == "__main__":
    main()
