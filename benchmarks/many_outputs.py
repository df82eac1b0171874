"""Many classes or targets, with both strategies and peers: python -m benchmarks.many_outputs.

Each library fits on one thread at a rate of 0.1, with 31 leaves or CatBoost's depth of 6. It stops
after 50 iterations without progress on 15% of the rows, within 3,000. Times are the processor's.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from joblib import Memory
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks import peers
from benchmarks.many_outputs_data import MANY_OUTPUTS
from benchmarks.report import Figures, print_table

VECTORS = {"multi_strategy": "multi_output_tree"}
SCHEDULE = {"n_estimators": 3000, "learning_rate": 0.1}
PATIENCE = 50
PEERS = ("LightGBM", "XGBoost", "XGBoost's vectors", "CatBoost")


def _timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments, **options), time.process_time() - start


def _fit_peer(peer: str, classify: bool, X: Any, y: Any, X_val: Any, y_val: Any) -> list[Any]:
    """Return a model, or one for each target."""
    if peer == "LightGBM":
        stop = [lightgbm.early_stopping(PATIENCE, verbose=False)]
        return [
            peers.lightgbm(classify, 31, 1, **SCHEDULE).fit(
                X, a, eval_X=X_val, eval_y=b, callbacks=stop
            )
            for a, b in ([(y, y_val)] if classify else zip(y.T, y_val.T, strict=True))
        ]
    if peer == "CatBoost":
        kind = CatBoostClassifier if classify else CatBoostRegressor
        model = kind(
            loss_function="MultiClass" if classify else "MultiRMSE",
            cat_features=list(X.select_dtypes("category")) if hasattr(X, "columns") else None,
            one_hot_max_size=255,  # its target statistics take far longer with many classes
            thread_count=1,
            allow_writing_files=False,
            early_stopping_rounds=PATIENCE,
            **SCHEDULE,
        )
    else:
        model = peers.xgboost(classify, 31, 1, **({} if peer == "XGBoost" else VECTORS))
        model.set_params(early_stopping_rounds=PATIENCE, **SCHEDULE)
    return [model.fit(X, y, eval_set=[(X_val, y_val)], verbose=False)]


def _split(name: str, split: int, *, as_codes: bool = False) -> tuple[bool, list[Any], Any, Any]:
    """XGBoost's vector leaves take no categories, so they get the codes."""
    problem = MANY_OUTPUTS[name]()
    if as_codes and hasattr(X := problem.X, "columns"):
        codes = {label: X[label].cat.codes for label in X.select_dtypes("category")}
        problem = replace(problem, X=X.assign(**codes))
    *_, (X, X_test, y, y_test) = problem.splits(split + 1)
    strata = y if problem.is_classification else None
    X, X_val, y, y_val = train_test_split(X, y, test_size=0.15, random_state=0, stratify=strata)
    return problem.is_classification, [X, y, X_val, y_val], X_test, y_test


def measure_peer(name: str, split: int, peer: str) -> tuple[float, float]:
    """Return the held-out loss and the seconds."""
    classify, data, X_test, y_test = _split(name, split, as_codes=peer == "XGBoost's vectors")
    models, seconds = _timed(_fit_peer, peer, classify, *data)
    if classify:
        return log_loss(y_test, models[0].predict_proba(X_test)), seconds
    return mean_squared_error(
        y_test, np.column_stack([own.predict(X_test) for own in models])
    ), seconds


def _measure_ours(name: str, split: int, goal: float | None) -> dict[str, float]:
    """`goal` is a held-out loss."""
    classify, (X, y, X_val, y_val), X_test, y_test = _split(name, split)
    found = {}
    for strategy, extra in (("for each", {}), ("vectors", VECTORS)):
        model = peers.silvic(classify, 31, 1, n_iter_no_change=PATIENCE, **SCHEDULE, **extra)
        _, seconds = _timed(model.fit, X, y, X_val=X_val, y_val=y_val)
        found[f"loss, {strategy}"] = peers.held_out_loss(model, X_test, y_test)
        found[f"s, {strategy}"] = seconds
        fixed = peers.silvic(classify, 31, 1, n_estimators=300, **extra)
        found[f"fit, {strategy}"] = _timed(fixed.fit, X, y)[1]
        predict = getattr(fixed, "predict_proba", fixed.predict)
        found[f"predict, {strategy}"] = min(_timed(predict, X)[1] for _ in range(3))
    return found if goal is None else found | {"to goal": time_to_reach(goal, name, split)}


def time_to_reach(goal: float, name: str, split: int) -> float:
    """Lower the rate until vector leaves reach this held-out loss. Fits that fail count in full."""
    classify, (X, y, X_val, y_val), X_test, y_test = _split(name, split)
    seconds = 0.0
    for slowness in (1, 3, 9):
        model = peers.silvic(classify, 31, 1, n_iter_no_change=PATIENCE * slowness, **VECTORS)
        model.set_params(n_estimators=3000 * slowness, learning_rate=0.1 / slowness)
        seconds += _timed(model.fit, X, y, X_val=X_val, y_val=y_val)[1]
        if peers.held_out_loss(model, X_test, y_test) <= goal:
            return seconds
    return np.inf


def _compare(
    name: str, n_splits: int, measure: Callable[..., Any], others: list[str]
) -> dict[str, float]:
    theirs = {peer: np.array([measure(name, k, peer) for k in range(n_splits)]) for peer in others}
    best = min(theirs.values(), key=lambda own: own[:, 0].mean(), default=None)
    runs = [_measure_ours(name, k, None if best is None else best[k, 0]) for k in range(n_splits)]
    ours = {key: float(np.mean([own[key] for own in runs])) for key in runs[0]}
    found = {
        "loss, vectors": ours["loss, vectors"] / ours["loss, for each"],
        "time": ours["s, vectors"] / ours["s, for each"],
        "speed of 300 iterations": ours["fit, for each"] / ours["fit, vectors"],
        "speed of their predictions": ours["predict, for each"] / ours["predict, vectors"],
    } | {peer: own[:, 0].mean() / ours["loss, for each"] for peer, own in theirs.items()}
    if best is not None:
        found["time to the best peer's loss, over its"] = ours["to goal"] / best[:, 1].mean()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--sets", nargs="+", choices=MANY_OUTPUTS, default=list(MANY_OUTPUTS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cache", help="a folder that keeps the peers' results, which take long")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cached = Memory(options.cache, verbose=0).cache(measure_peer)
    rows: Figures = {}
    for name in options.sets:
        rows[name] = _compare(name, options.splits, cached, options.peers)
        print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
    means = {key: geometric_mean(row[key] for row in rows.values()) for key in rows[name]}
    print_table("over a tree for each", rows | {"geometric mean": means}, ".3f")


if __name__ == "__main__":
    main()
