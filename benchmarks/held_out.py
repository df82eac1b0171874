"""Fits one library to a generated problem, and measures its loss on held-out rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, mean_pinball_loss, mean_tweedie_deviance

from benchmarks.hard_problems import HardProblem
from benchmarks.peers import PEERS, catboost_defaults

THREADS = 2
_POWERS = {"squared_error": 0, "poisson": 1, "tweedie": 1.5, "gamma": 2}
_LOSS_NAMES = {
    "squared_error": ("regression", "reg:squarederror", "RMSE"),
    "absolute_error": ("l1", "reg:absoluteerror", "MAE"),
    "poisson": ("poisson", "count:poisson", "Poisson"),
    "tweedie": ("tweedie", "reg:tweedie", "Tweedie:variance_power=1.5"),
    "gamma": ("gamma", "reg:gamma", None),
    "quantile": ("quantile", "reg:quantileerror", "Quantile:alpha={quantile}"),
}


def loss_arguments(library: str, loss: dict[str, Any]) -> dict[str, Any]:
    """Return a problem's `loss` in the library's own words."""
    if not loss or library == "silvic":
        return loss
    lightgbm, xgboost, catboost = _LOSS_NAMES[loss["objective"]]
    if library == "catboost":
        return {"loss_function": str(catboost).format(**loss)}
    name, level = (lightgbm, "alpha") if library == "lightgbm" else (xgboost, "quantile_alpha")
    return {"objective": name} | ({level: loss["quantile"]} if "quantile" in loss else {})


def default_model(library: str, problem: HardProblem) -> Any:
    """Return the library's estimator at its own defaults. "auto" is our Auto estimator."""
    classify = not problem.loss
    if library == "catboost":
        (X, _, _), _ = next(problem.splits(0))
        model = catboost_defaults(classify, X, THREADS)
    elif library == "xgboost":
        from xgboost import XGBClassifier, XGBRegressor

        model = (XGBClassifier if classify else XGBRegressor)(
            enable_categorical=True, n_jobs=THREADS
        )
    elif library == "auto":
        from sklearn_silvic import SilvicAutoClassifier, SilvicAutoRegressor

        return (SilvicAutoClassifier if classify else SilvicAutoRegressor)(
            n_jobs=THREADS, **problem.loss
        )
    else:
        model = PEERS[library](classify, 31, THREADS)
    return model.set_params(**loss_arguments(library, problem.loss))


def _level(loss: dict[str, Any]) -> float | None:
    """Return the quantile that the loss aims at, if it aims at one."""
    return 0.5 if loss["objective"] == "absolute_error" else loss.get("quantile")


def mean_loss(loss: dict[str, Any], y: Any, predicted: Any, weights: Any) -> float:
    """Infinite where a fit has overflowed."""
    predicted = np.asarray(predicted, dtype=float)
    if not np.isfinite(predicted).all():
        return math.inf
    if not loss:
        predicted = predicted / predicted.sum(axis=1, keepdims=True)  # XGBoost's are float32
        return log_loss(y, predicted, sample_weight=weights, labels=range(predicted.shape[1]))
    if level := _level(loss):
        return mean_pinball_loss(y, predicted, sample_weight=weights, alpha=level)
    if power := _POWERS[loss["objective"]]:
        predicted = np.maximum(predicted, 1e-300)
    return mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)


def _constant(loss: dict[str, Any], y: Any, weights: Any) -> Any:
    if not loss:
        return np.bincount(y, weights) / weights.sum()
    level = _level(loss)
    return np.quantile(y, level) if level else np.average(y, weights=weights)


@dataclass(frozen=True)
class Outcome:
    held_out: float
    of_constant: float  # the held-out loss of the best constant for the training rows
    collapsed: bool  # it ended worse than that constant on its training rows


def measure(model: Any, problem: HardProblem, seed: int) -> Outcome:
    loss, held_out, collapsed = problem.loss, [], False
    for training, test in problem.splits(seed):
        X, y, weights = training
        model.fit(X, y, sample_weight=None if problem.weigh is None else weights)
        predict = model.predict if loss else model.predict_proba
        constant = _constant(loss, y, weights)
        losses = [
            [
                mean_loss(loss, y, predicted, weights)
                for predicted in (predict(X), np.repeat([constant], len(y), axis=0))
            ]
            for X, y, weights in (training, test)
        ]
        collapsed |= losses[0][0] > losses[0][1] * (1 + 1e-6)
        held_out.append(losses[1])
    own, of_constant = np.mean(held_out, axis=0).tolist()
    return Outcome(own, of_constant, collapsed)
