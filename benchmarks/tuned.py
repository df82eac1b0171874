"""High effort beside LightGBM tuned and ensembled: python -m benchmarks.tuned.

LightGBM gets 20 random settings, each stopped early on five folds. Their out-of-fold predictions
choose a blend. Both libraries run on one thread, and times are the processor's.
"""

import argparse
import math
import sys
import time
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
from joblib import Memory
from scipy.stats import loguniform, randint, uniform
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, ParameterSampler, StratifiedKFold

from benchmarks.real_data import MORE_DATA, REAL_DATA
from benchmarks.report import Figures, print_table
from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor

DATA = REAL_DATA | MORE_DATA
SETS = (
    *("ames", "loans", "lecture ratings", "churn", "hpc jobs", "concrete", "credit"),
    *("doctor visits", "deliveries", "hotel rates", "dew point", "team wins"),
)
SPACE = {
    "learning_rate": loguniform(0.01, 0.1),
    "num_leaves": [4, 8, 16, 31, 64, 128],
    "min_child_samples": randint(2, 60),
    "colsample_bytree": uniform(0.4, 0.6),
    "subsample": uniform(0.7, 0.3),
    "reg_lambda": loguniform(1e-3, 10),
    "extra_trees": [False, True],
    "cat_smooth": loguniform(1, 100),
    "max_cat_threshold": [4, 16, 32],
}
_VOTES = 40


def _predict(model: Any, X: Any) -> Any:
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def _loss(y: Any, predicted: Any) -> float:
    return float((log_loss if predicted.ndim == 2 else mean_squared_error)(y, predicted))


def _tuned_predictions(X: Any, y: Any, X_test: Any, classify: bool) -> Any:
    kind = lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor
    folds = list((StratifiedKFold if classify else KFold)(shuffle=True, random_state=0).split(X, y))
    held_out_y, out_of_fold, on_test = np.concatenate([y[held] for _, held in folds]), [], []
    for params in ParameterSampler(SPACE, 20, random_state=0):
        parts = []
        for kept, held in folds:
            model = kind(n_estimators=3000, subsample_freq=1, n_jobs=1, verbose=-1, **params)
            stop = [lightgbm.early_stopping(50, verbose=False)]
            model.fit(X.iloc[kept], y[kept], eval_X=X.iloc[held], eval_y=y[held], callbacks=stop)
            parts.append((_predict(model, X.iloc[held]), _predict(model, X_test)))
        out_of_fold.append(np.concatenate([own for own, _ in parts]))
        on_test.append(np.mean([own for _, own in parts], axis=0))
    votes: list[int] = []
    for n in range(1, _VOTES + 1):
        total = sum(out_of_fold[k] for k in votes)
        votes.append(int(np.argmin([_loss(held_out_y, (total + own) / n) for own in out_of_fold])))
    return np.mean([on_test[k] for k in votes], axis=0)


def measure(name: str, split: int, library: str) -> tuple[float, float]:
    """Return the held-out loss and the seconds, which include predicting."""
    problem = DATA[name]()
    *_, (X, X_test, y, y_test) = problem.splits(split + 1)
    start = time.process_time()
    if library == "lightgbm":
        predicted = _tuned_predictions(X, y, X_test, problem.is_classification)
    else:
        kind = SilvicAutoClassifier if problem.is_classification else SilvicAutoRegressor
        predicted = _predict(kind(effort="high", n_jobs=1).fit(X, y), X_test)
    return _loss(y_test, predicted), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cache", help="a folder that keeps LightGBM's results, which take long")
    options = parser.parse_args()
    cached = Memory(options.cache, verbose=0).cache(measure)
    rows: Figures = {}
    for name in SETS:
        ours, theirs = (
            np.mean([function(name, split, library) for split in range(options.splits)], axis=0)
            for function, library in ((measure, "silvic"), (cached, "lightgbm"))
        )
        loss, seconds = ours / theirs
        rows[name] = {"our loss over its": loss, "our time over its": seconds, "its s": theirs[1]}
        print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
    means = {key: geometric_mean(row[key] for row in rows.values()) for key in rows[SETS[0]]}
    print_table("data", rows | {"geometric mean": means | {"its s": math.nan}}, ".3f")


if __name__ == "__main__":
    main()
