"""Censored times, beside XGBoost and a linear Cox model: python -m benchmarks.survival.

The boosters have one thread, a rate of 0.05 and 31 leaves. They stop after 50 iterations without
progress on 15% of the rows, within 3,000. Times are the processor's. The Brier score is integrated
from the 10th to the 80th percentile of the held-out times.
"""

import argparse
import sys
import time
import warnings
from statistics import fmean
from typing import Any

import numpy as np
import xgboost
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored, integrated_brier_score

from benchmarks.converged import MOST_ITERATIONS, PATIENCE, RATE
from benchmarks.peers import censored_matrix
from benchmarks.report import Figures, print_table
from benchmarks.survival_data import SURVIVAL_DATA
from sklearn_silvic import SilvicSurvival


def _xgboost_risks(loss: str, X: Any, y: Any, X_val: Any, y_val: Any, X_test: Any) -> Any:
    growth = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    booster = xgboost.train(
        {"objective": f"survival:{loss}", "eta": RATE, "nthread": 1} | growth,
        censored_matrix(X, y["event"], y["time"]),
        MOST_ITERATIONS,
        evals=[(censored_matrix(X_val, y_val["event"], y_val["time"]), "validation")],
        early_stopping_rounds=PATIENCE,
        verbose_eval=False,
    )
    raw = booster[: booster.best_iteration + 1].predict(xgboost.DMatrix(X_test), output_margin=True)
    return raw if loss == "cox" else -raw


def measure(X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, float]:
    times = np.unique(np.quantile(y_test["time"], np.linspace(0.1, 0.8, 20)))
    everyone = np.concatenate([y, y_test])  # shows the censoring

    def concordance(risks: Any) -> float:
        return float(concordance_index_censored(y_test["event"], y_test["time"], risks)[0])

    linear = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(1e-3, ties="efron")).fit(X, y)
    curves = [own(times) for own in linear.predict_survival_function(X_test)]
    of_linear, found = integrated_brier_score(everyone, y_test, curves, times), {}
    X, X_val, y, y_val = train_test_split(X, y, test_size=0.15, random_state=0, stratify=y["event"])
    for loss in ("cox", "aft"):
        model = SilvicSurvival(
            objective=loss, learning_rate=RATE, n_estimators=MOST_ITERATIONS, n_jobs=1
        ).set_params(n_iter_no_change=PATIENCE)
        start = time.process_time()
        risks = model.fit(X, y, X_val=X_val, y_val=y_val).predict(X_test)
        middle = time.process_time()
        theirs = _xgboost_risks(loss, X, y, X_val, y_val, X_test)
        speed = (time.process_time() - middle) / (middle - start)
        ours = integrated_brier_score(
            everyone, y_test, model.predict_survival(X_test, times), times
        )
        found |= {
            f"{loss}: concordance": concordance(risks),
            f"{loss}: XGBoost's": concordance(theirs),
            f"{loss}: speed over its": speed,
            f"{loss}: Brier over linear": ours / of_linear,
        }
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    n_splits = parser.parse_args().splits
    warnings.simplefilter("ignore")
    rows: Figures = {}
    for name, load in SURVIVAL_DATA.items():
        runs = [measure(*own) for own in load().splits(n_splits)]
        rows[name] = {key: fmean(own[key] for own in runs) for key in runs[0]}
        print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
    means = {key: fmean(row[key] for row in rows.values()) for key in rows[name]}
    print_table("data", rows | {"mean": means}, ".3f")


if __name__ == "__main__":
    main()
