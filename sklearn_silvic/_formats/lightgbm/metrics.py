"""LightGBM's `metric` as a value of `scoring`."""

from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from sklearn_silvic._settings.aliases import METRICS
from sklearn_silvic._settings.losses import Task


def percentage_error(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """LightGBM's MAPE, which unlike scikit-learn's never divides by less than 1.

    Pickles of estimators name this function, so it has to stay in this module.
    """
    y = np.asarray(y)
    errors = np.abs(y - predicted) / np.maximum(np.abs(y), 1)
    return float(np.average(errors, axis=0, weights=sample_weight).mean())


# Each of these puts models in the same order as the metric does.
SCORERS: dict[Task, dict[str, Any]] = {
    "regressor": {
        "l1": "neg_mean_absolute_error",
        "l2": "neg_mean_squared_error",
        "rmse": "neg_root_mean_squared_error",
        "r2": "r2",
        "mape": make_scorer(percentage_error, greater_is_better=False),
        "poisson": "neg_mean_poisson_deviance",
        **dict.fromkeys(["gamma", "gamma_deviance"], "neg_mean_gamma_deviance"),
    },
    "classifier": {
        "auc": "roc_auc",
        "average_precision": "average_precision",
        **dict.fromkeys(["binary_error", "multi_error"], "accuracy"),
        **dict.fromkeys(["binary_logloss", "multi_logloss"], "loss"),
        **dict.fromkeys(["cross_entropy", "kullback_leibler"], "loss"),
        # LightGBM measures these on the probabilities.
        **dict.fromkeys(["l2", "rmse"], "neg_brier_score"),
    },
    "ranker": {"ndcg": "loss"},
}


def main_metric(name: Any) -> Any:
    """An objective's name stands for its loss."""
    return METRICS.get(name, name)


def scoring_of(name: str, objective: Any, task: Task, *, stops_early: bool) -> Any:
    """Raise KeyError if there is no counterpart."""
    metric = main_metric(name)
    if name == objective:
        return "loss"
    # Early stopping reports the metric in its own units. Otherwise the loss is quicker, and is
    # the only score on a cluster.
    if metric == main_metric(objective) and not (stops_early and metric in SCORERS[task]):
        return "loss"
    return SCORERS[task][metric]
