"""Default fits on hard problems, beside LightGBM and XGBoost: python -m benchmarks.robustness.

It fails if a fit ends worse than a constant on its training rows, if the held-out loss is above
XGBoost's by geometric mean, or if on any problem it is over 1.25 times the better peer's.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_pinball_loss, mean_tweedie_deviance

from benchmarks.hard_problems import HARD_PROBLEMS, HardProblem
from benchmarks.peers import PEERS

RATES = (0.1, 0.3)
LIBRARIES = ("silvic", "lightgbm", "xgboost")
MOST_OVER_BETTER_PEER = 1.25
_POWERS = {"squared_error": 0, "poisson": 1, "tweedie": 1.5, "gamma": 2}
_XGBOOST_NAMES = {
    "squared_error": "reg:squarederror",
    "poisson": "count:poisson",
    "tweedie": "reg:tweedie",
    "gamma": "reg:gamma",
    "quantile": "reg:quantileerror",
}


def make_model(library: str, loss: dict[str, Any], rate: float) -> Any:
    settings = {"learning_rate": rate, **loss}
    if library != "silvic" and "quantile" in loss:
        settings["alpha" if library == "lightgbm" else "quantile_alpha"] = settings.pop("quantile")
    if loss and library == "xgboost":
        settings["objective"] = _XGBOOST_NAMES[loss["objective"]]
    if loss.get("objective") == "squared_error" and library == "lightgbm":
        settings["objective"] = "regression"
    return PEERS[library](not loss, 31, 2).set_params(**settings)


def mean_loss(loss: dict[str, Any], y: Any, predicted: Any, weights: Any) -> float:
    """Infinite where a fit has overflowed."""
    predicted = np.asarray(predicted, dtype=float)
    if not np.isfinite(predicted).all():
        return math.inf
    if not loss:
        predicted /= predicted.sum(axis=1, keepdims=True)  # XGBoost's are float32
        return log_loss(y, predicted, sample_weight=weights, labels=range(predicted.shape[1]))
    if "quantile" in loss:
        return mean_pinball_loss(y, predicted, sample_weight=weights, alpha=loss["quantile"])
    if power := _POWERS[loss["objective"]]:
        predicted = np.maximum(predicted, 1e-300)
    return mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)


def _constant(loss: dict[str, Any], y: Any, weights: Any) -> Any:
    if not loss:
        return np.tile(np.bincount(y, weights) / weights.sum(), (len(y), 1))
    if "quantile" in loss:
        return np.full(len(y), np.quantile(y, loss["quantile"]))
    return np.full(len(y), np.average(y, weights=weights))


@dataclass(frozen=True)
class Outcome:
    held_out: float
    collapsed: bool  # it ended worse than a constant on its training rows


def measure(model: Any, problem: HardProblem, seed: int) -> Outcome:
    loss, held_out, collapsed = problem.loss, [], False
    for (X, y, weights), (X_test, y_test, test_weights) in problem.splits(seed):
        model.fit(X, y, sample_weight=None if problem.weigh is None else weights)
        predict = model.predict if loss else model.predict_proba
        at_start = mean_loss(loss, y, _constant(loss, y, weights), weights)
        collapsed |= mean_loss(loss, y, predict(X), weights) > at_start * (1 + 1e-6)
        held_out.append(mean_loss(loss, y_test, predict(X_test), test_weights))
    return Outcome(float(np.mean(held_out)), collapsed)


def _summarize(title: str, fits: list[list[Outcome]]) -> bool:
    """Print a row of the summary, and return whether it meets the targets."""
    collapses = [sum(outcome.collapsed for outcome in own) for own in zip(*fits, strict=True)]
    # Beside a collapsed peer any loss looks good, so those fits are left out of the ratios.
    ratios = [
        ours.held_out / xgboost.held_out for ours, _, xgboost in fits if not xgboost.collapsed
    ]
    over_xgboost = geometric_mean(ratios)
    worst = max(ours.held_out / min(peer.held_out for peer in theirs) for ours, *theirs in fits)
    print(
        f"| {title} | {len(fits)} | {' / '.join(map(str, collapses))} | {over_xgboost:.3f} | "
        f"{median(ratios):.3f} | {worst:.3f} |"
    )
    return collapses[0] == 0 and over_xgboost <= 1 and worst <= MOST_OVER_BETTER_PEER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="draws other data of the same kinds")
    seed = parser.parse_args().seed

    print("| family | problem | rate | Silvic | LightGBM | XGBoost | over the better peer |")
    print("|---|---|--:|--:|--:|--:|--:|")
    by_family: dict[str, list[list[Outcome]]] = {}
    for problem in HARD_PROBLEMS:
        for rate in RATES:
            models = (make_model(library, problem.loss, rate) for library in LIBRARIES)
            ours, *theirs = outcomes = [measure(model, problem, seed) for model in models]
            by_family.setdefault(problem.family, []).append(outcomes)
            cells = " | ".join(f"{o.held_out:.4g}{' collapsed' * o.collapsed}" for o in outcomes)
            ratio = ours.held_out / min(peer.held_out for peer in theirs)
            print(
                f"| {problem.family} | {problem.name} | {rate} | {cells} | {ratio:.3f} |",
                flush=True,
            )

    print("\n| family | fits | collapses | over XGBoost | median | worst, over the better peer |")
    print("|---|--:|--:|--:|--:|--:|")
    for family, fits in by_family.items():
        _summarize(family, fits)
    if not _summarize("all", [fit for fits in by_family.values() for fit in fits]):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main()
