"""Hard cases for survival and the normal loss, which benchmarks.robustness runs.

A default survival fit's concordance must be within 0.005 of XGBoost's, or above it. A normal
distribution must explain rows without noise, and its 90% interval must hold 85% of new rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xgboost

from benchmarks.peers import censored_matrix
from sklearn_silvic import SilvicRegressor, SilvicSurvival, _core

_ROWS = 5000  # for training, and as many again for the score


def _times(rng: np.random.Generator, risks: Any) -> Iterator[tuple[str, Any]]:
    times = rng.exponential(np.exp(-risks))
    end, middle = np.quantile(times, [0.05, 0.5])
    yield "95% censored", np.c_[times < end, np.minimum(times, end)]
    yield "two distinct times", np.c_[np.ones(len(times)), 1 + (times > middle)]
    yield "95% at one time", np.c_[np.ones(len(times)), np.minimum(times, end)]
    yield "no noise", np.c_[np.ones(len(times)), np.exp(-risks)]


def _xgboost_risks(loss: str, X: Any, y: Any, X_test: Any) -> Any:
    booster = xgboost.train(
        {"objective": f"survival:{loss}", "eta": 0.1}, censored_matrix(X, *y.T), 100
    )
    raw = booster.predict(xgboost.DMatrix(X_test), output_margin=True).astype(float)
    return raw if loss == "cox" else -raw


def check_shapes(seed: int) -> bool:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2 * _ROWS, 10))
    signal, known, new = X[:, 0] + X[:, 1] * (X[:, 2] > 0), slice(_ROWS), slice(_ROWS, None)
    print("\n| problem | loss | concordance, or R² | XGBoost's, or coverage |\n|---|---|--:|--:|")
    are_met = []
    for name, y in _times(rng, signal):
        bounds = np.array([y[new, 1], np.where(y[new, 0], y[new, 1], np.inf)])
        for loss in ("cox", "aft"):
            found = SilvicSurvival(objective=loss).fit(X[known], y[known]).score(X[new], y[new])
            theirs = _core.concordance(
                bounds, None, _xgboost_risks(loss, X[known], y[known], X[new])
            )
            print(f"| {name} | {loss} | {found:.3f} | {theirs:.3f} |")
            are_met.append(found >= theirs - 0.005)
    noise = rng.normal(size=len(X))
    for name, y in (
        ("no noise", signal),
        ("noise in half the rows", signal + noise * (X[:, 3] > 0)),
    ):
        model = SilvicRegressor(objective="normal").fit(X[known], y[known])
        means, deviations = model.predict(X[new], return_std=True)
        found = model.score(X[new], signal[new])
        covered = np.mean(np.abs(y[new] - means) < 1.645 * deviations)
        print(f"| {name} | normal | {found:.3f} | {covered:.3f} |")
        are_met.append(found > 0.95 and covered > 0.85)
    return all(are_met)
