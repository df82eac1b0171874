"""A normal distribution for each row, beside NGBoost and CatBoost: python -m benchmarks.spread.

Each has one thread and a rate of 0.05, and stops after 50 iterations without progress on 15% of the
rows, within 3,000. Losses are negated log-likelihoods of the held-out rows, with y in units of its
standard deviation. Times are the processor's.
"""

import argparse
import sys
import time
import warnings
from statistics import fmean
from typing import Any

import numpy as np
from catboost import CatBoostRegressor
from joblib import Memory
from ngboost import NGBRegressor
from scipy.stats import norm
from sklearn.model_selection import train_test_split

from benchmarks.converged import DATA, MOST_ITERATIONS, PATIENCE, RATE
from benchmarks.report import Figures, print_table
from sklearn_silvic import SilvicRegressor

SETS = ("concrete", "houses", "computers", "pitch speed", "team wins", "deliveries")
SCHEDULE = {"n_estimators": MOST_ITERATIONS, "learning_rate": RATE}


def _predict(library: str, X: Any, y: Any, X_val: Any, y_val: Any, X_test: Any) -> Any:
    """Return the means and the standard deviations."""
    if library == "Silvic":
        model = SilvicRegressor(objective="normal", n_iter_no_change=PATIENCE, n_jobs=1, **SCHEDULE)
        return model.fit(X, y, X_val=X_val, y_val=y_val).predict(X_test, return_std=True)
    if library == "NGBoost":
        model = NGBRegressor(verbose=False, random_state=0, **SCHEDULE)
        model.fit(X, y, X_val=X_val, Y_val=y_val, early_stopping_rounds=PATIENCE)
        found = model.pred_dist(X_test, max_iter=model.best_val_loss_itr + 1).params
        return found["loc"], found["scale"]
    model = CatBoostRegressor(
        loss_function="RMSEWithUncertainty", thread_count=1, allow_writing_files=False, **SCHEDULE
    )
    model.fit(X, y, eval_set=(X_val, y_val), early_stopping_rounds=PATIENCE, verbose=False)
    means, variances = model.predict(X_test).T
    return means, np.sqrt(variances)


def measure(name: str, split: int, library: str) -> tuple[float, float, float]:
    """Return the loss, the share of rows in the 90% interval, and the seconds."""
    problem = DATA[name]()
    *_, (X, X_test, y, y_test) = problem.splits(split + 1)
    # NGBoost takes neither categories nor gaps, so all get codes and medians.
    codes = [
        own.apply(lambda c: c.cat.codes if c.dtype == "category" else c) for own in (X, X_test)
    ]
    X, X_test = (own.fillna(codes[0].median()).to_numpy(float) for own in codes)
    y, y_test = y / y.std(), y_test / y.std()
    X, X_val, y, y_val = train_test_split(X, y, test_size=0.15, random_state=0)
    start = time.process_time()
    means, deviations = _predict(library, X, y, X_val, y_val, X_test)
    seconds = time.process_time() - start
    is_inside = np.abs(y_test - means) < norm.ppf(0.95) * deviations
    return -norm.logpdf(y_test, means, deviations).mean(), is_inside.mean(), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cache", help="a folder that keeps the peers' results, which take long")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cached = Memory(options.cache, verbose=0).cache(measure)
    rows: Figures = {}
    for name in SETS:
        ours, ngboost, catboost = (
            np.mean([function(name, split, library) for split in range(options.splits)], axis=0)
            for function, library in (
                (measure, "Silvic"),
                (cached, "NGBoost"),
                (cached, "CatBoost"),
            )
        )
        rows[name] = {
            "loss": ours[0],
            "NGBoost's": ngboost[0],
            "CatBoost's": catboost[0],
            "in the 90% interval": ours[1],
            "speed over the faster": min(ngboost[2], catboost[2]) / ours[2],
        }
        print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
    means = {key: fmean(row[key] for row in rows.values()) for key in rows[SETS[0]]}
    print_table("data", rows | {"mean": means}, ".3f")


if __name__ == "__main__":
    main()
