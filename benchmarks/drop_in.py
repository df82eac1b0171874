"""Set sklearn_silvic.lightgbm beside LightGBM on the same code: python -m benchmarks.drop_in.

It times three scripts and a fit that follows the AUC. Then it compares the held-out loss of the
objectives and modes that only this module has.
"""

import argparse
import time
import warnings
from statistics import fmean, geometric_mean, median
from typing import Any

import lightgbm
import numpy as np
from sklearn.metrics import log_loss

import sklearn_silvic.lightgbm as ours
from benchmarks.lightgbm_scripts import run
from benchmarks.real_data import MORE_DATA, REAL_DATA, Problem
from benchmarks.report import Figures, print_table

DATA = REAL_DATA | MORE_DATA
AMOUNTS = ("diamonds", "doctor visits", "lecture ratings", "deliveries")
TWO_CLASSES = ("churn", "lending club", "credit", "spam")
_BAGS = {"bagging_freq": 1, "bagging_fraction": 0.7}
MODES: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "the defaults": (AMOUNTS + TWO_CLASSES, {}),
    "dart": (AMOUNTS + TWO_CLASSES, {"boosting": "dart"}),
    "rf": (AMOUNTS + TWO_CLASSES, {"boosting": "rf", **_BAGS}),
    "goss": (AMOUNTS + TWO_CLASSES, {"data_sample_strategy": "goss"}),
    "neg_bagging_fraction": (TWO_CLASSES, {"bagging_freq": 1, "neg_bagging_fraction": 0.3}),
    "is_unbalance": (TWO_CLASSES, {"is_unbalance": True}),
    "boost_from_average": (AMOUNTS + TWO_CLASSES, {"boost_from_average": False}),
    "zero_as_missing": (AMOUNTS + TWO_CLASSES, {"zero_as_missing": True}),
    "max_bin=100,000": (AMOUNTS + TWO_CLASSES, {"max_bin": 100_000}),
    # On the diamonds' prices, both libraries' steps run away.
    "fair": (AMOUNTS[1:], {"objective": "fair"}),
    "huber": (AMOUNTS, {"objective": "huber"}),
    "mape": (AMOUNTS, {"objective": "mape"}),
    "multiclassova": (("hpc jobs", "votes", "digits"), {"objective": "multiclassova"}),
}


def _held_out_loss(lgb: Any, problem: Problem, split: list[Any], params: dict[str, Any]) -> float:
    X, X_test, y, y_test = split
    n_classes = len(set(y)) if problem.is_classification else 0
    shape = {"objective": "binary"} if n_classes == 2 else {"num_class": n_classes or 1}
    rows, history = lgb.Dataset(X, y), {}
    sets = [rows.create_valid(X_test, y_test)]
    callbacks = [lgb.record_evaluation(history)]
    booster = lgb.train(shape | params, rows, valid_sets=sets, callbacks=callbacks)
    if n_classes == 2:
        return float(log_loss(y_test, booster.predict(X_test)))
    (curve,) = history["valid_0"].values()  # of the objective's own metric
    return float(curve[-1])


def compare_losses(modes: list[str], n_splits: int) -> Figures:
    """Each loss is a mean over the splits, which have different seeds too."""
    problems = {name: DATA[name]() for mode in modes for name in MODES[mode][0]}
    ratios: Figures = {}
    for mode in modes:
        names, params = MODES[mode]
        row = {}
        for name in names:
            splits = list(enumerate(problems[name].splits(n_splits)))
            found, expected = (
                fmean(
                    _held_out_loss(lgb, problems[name], own, params | {"seed": i, "verbosity": -1})
                    for i, own in splits
                )
                for lgb in (ours, lightgbm)
            )
            row[name] = found / expected
        ratios[mode] = {"geometric mean": geometric_mean(row.values())} | row
    return ratios


def _fit_with_auc(lgb: Any, X: Any, y: Any) -> dict[str, float]:
    sets = [(X.iloc[part], y[part]) for part in np.array_split(np.arange(-10_000, 0), 2)]
    model, start = lgb.LGBMClassifier(metric="auc", verbosity=-1), time.perf_counter()
    model.fit(X.iloc[:-10_000], y[:-10_000], eval_set=sets)
    return {"seconds": time.perf_counter() - start, "loss": 1 - model.best_score_["valid_1"]["auc"]}


def compare_times(rounds: int) -> Figures:
    flights = DATA["late flights"]()
    rows = np.random.default_rng(0).permutation(len(flights.y))[:50_000]
    X, y = flights.X.iloc[rows], flights.y[rows]

    def once(name: str, with_silvic: bool) -> dict[str, float]:
        if name != "auc":
            return run(name, with_silvic=with_silvic)
        time.sleep(0.05)  # lets the last library's threads stop spinning
        return _fit_with_auc(ours if with_silvic else lightgbm, X, y)

    figures: Figures = {}
    for name in ("out_of_fold", "cross_validation", "automl", "auc"):
        pairs = [(once(name, True), once(name, False)) for _ in range(rounds)]
        figures[name] = {
            "LightGBM, s": median(theirs["seconds"] for _, theirs in pairs),
            "our time over that": median(a["seconds"] / b["seconds"] for a, b in pairs),
            "our loss over its": median(a["loss"] / b["loss"] for a, b in pairs),
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 skips that")
    parser.add_argument("--modes", nargs="*", choices=MODES, default=list(MODES))
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.rounds:
        print_table("code", compare_times(options.rounds), ".3f")
    print_table("our loss over LightGBM's", compare_losses(options.modes, options.splits), ".3f")


if __name__ == "__main__":
    main()
