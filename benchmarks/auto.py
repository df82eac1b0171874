"""The Auto estimators beside CatBoost's and LightGBM's defaults: python -m benchmarks.auto."""

import argparse
import time
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_squared_error

from benchmarks.peers import catboost_defaults, lightgbm
from benchmarks.real_data import REAL_DATA, Problem
from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor

THREADS = 2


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
        if problem.is_classification:
            results.append((log_loss(y_test, model.predict_proba(X_test)), seconds))
        else:
            results.append((mean_squared_error(y_test, model.predict(X_test)), seconds))
    return tuple(np.mean(results, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one split instead of three")
    n_splits = 1 if parser.parse_args().quick else 3

    print("| data | Auto's loss | CatBoost's loss | Auto, s | CatBoost, s |")
    print("|---|--:|--:|--:|--:|")
    rows = []
    for name, load in REAL_DATA.items():
        problem = load()
        classify = problem.is_classification
        auto = (SilvicAutoClassifier if classify else SilvicAutoRegressor)(n_jobs=THREADS)
        base, _ = _measure(lightgbm(classify, 31, THREADS), problem, n_splits)
        ours = _measure(auto, problem, n_splits)
        coded = Problem(_coded(problem.X), problem.y, classify)
        theirs = _measure(catboost_defaults(classify, coded.X, THREADS), coded, n_splits)
        rows.append((ours[0] / base, theirs[0] / base, ours[1], theirs[1]))
        print("| {} | {:.3f} | {:.3f} | {:.2f} | {:.1f} |".format(name, *rows[-1]), flush=True)
    means = map(geometric_mean, zip(*rows, strict=True))
    print("| geometric mean | {:.3f} | {:.3f} | {:.2f} | {:.1f} |".format(*means))


if __name__ == "__main__":
    main()
