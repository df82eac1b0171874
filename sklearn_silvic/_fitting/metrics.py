"""The scores that a fit records, as functions of some rows' raw scores. Higher is better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.own_loss import declared_mean
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample, SampleInputs
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

Metric = Callable[[Floats], float]
# Applies one of scikit-learn's scorers to some rows, given their raw scores.
ScoreRows = Callable[[Any, SampleInputs, Floats], float]

# The scorers that the core has, which calls them the same without "neg_".
_OF_AMOUNTS = (
    *("neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error", "r2"),
)
_OF_CLASSES = ("accuracy", "neg_log_loss")
_OF_TWO_CLASSES = (*_OF_CLASSES, "roc_auc", "average_precision")


def scoring_objective(sample: Sample, problem: Problem, n_threads: int) -> _core.Objective:
    # Class weights steer the training, but are no part of any score.
    return replace(sample, weights=sample.sample_weight).objective(problem.loss, n_threads)


def _negated_loss(scored: _core.Objective, factors: Floats | None) -> Metric:
    """Class weights shift the raw scores by the logarithms of their `factors`.

    Left in, the shift would make the loss fall for as long as overfitting undoes the weights. So it
    is taken off. But it also fades while a fit is still learning to tell the classes apart, so only
    a part of it is taken off if that gives a lower loss.
    """
    if factors is None:
        return lambda raw: -scored.mean_loss(raw)
    # A class without weight has no finite shift. NumPy's logarithm depends on the processor.
    logs = np.array([_core.portable_log(own) if own else 0 for own in factors.tolist()])
    shifts = (logs[1:] - logs[:1] if len(logs) == 2 else logs)[:, None]
    return lambda raw: -min(scored.mean_loss(raw - part * shifts) for part in (1, 2 / 3, 1 / 3))


def warn_of_common_positives(problem: Problem) -> None:
    """Unless the second class is 1 or True, the user may not mean it to be the positive one."""
    if problem.classes is None or problem.loss.n_classes != 2:
        return
    positive = problem.classes.tolist()[1]
    if positive != 1 and problem.training.y.mean() > 0.5:
        warn(
            f'"average_precision" scores the class {positive!r}, which is the more common one. To '
            "score the other, pass a y that is True for it."
        )


def _is_in_core(scorer: Any, problem: Problem) -> bool:
    loss = problem.loss
    if loss.n_classes:
        return scorer in (_OF_TWO_CLASSES if loss.n_classes == 2 else _OF_CLASSES)
    has_amounts = problem.classes is None and loss.kind.task == "regressor" and not loss.kind.shape
    return has_amounts and loss.kind.curve != _core.Curve.sorted and scorer in _OF_AMOUNTS


def make_metric(
    scorer: Any, sample: Sample, problem: Problem, n_threads: int, score_rows: ScoreRows
) -> Metric:
    if scorer == "loss" and problem.loss.kind.name == "declared":
        return lambda raw: -declared_mean(problem.loss.custom, sample, raw)
    if scorer == "loss":
        return _negated_loss(scoring_objective(sample, problem, n_threads), problem.class_factors)
    if _is_in_core(scorer, problem):
        name = scorer.removeprefix("neg_")
        measure = partial(scoring_objective(sample, problem, n_threads).metric, name)
        return measure if name == scorer else lambda raw: -measure(raw)
    rows = SampleInputs(sample, problem.classes, problem.loss)

    def score(raw: Floats) -> float:
        try:
            return score_rows(scorer, rows, raw)
        except ValueError as error:
            absent = np.setdiff1d(np.arange(problem.loss.n_classes), sample.y.astype(np.intp))
            if problem.classes is None or absent.size == 0:
                raise
            raise ValueError(
                f"scoring={scorer!r} failed, and the validation rows lack the class "
                f"{problem.classes[absent].tolist()[0]!r}. Pass an X_val with every class, or "
                f'use scoring="loss". The scorer said: {error}'
            ) from error

    return score
