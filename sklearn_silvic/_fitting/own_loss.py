"""Calls a loss that the user gave as a function, and checks what it returns."""

import math
from typing import Any

import numpy as np

from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_matrix, read_numbers
from sklearn_silvic._model.scores import by_row
from sklearn_silvic._settings.losses import Differentiate
from sklearn_silvic._types import Floats


def _differentiate(function: Differentiate, y: Floats, scores: Floats) -> Floats:
    result = function(y.copy(), by_row(scores))
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(
            f"objective must return a pair (gradient, hessian), not {type(result).__name__}."
        )
    given = np.empty((2, *scores.shape))
    for part, values, out in zip(("gradient", "hessian"), result, given, strict=True):
        out[:] = read_matrix(values, f"the objective's {part}", *scores.shape[::-1]).T
    if given[1].min() < 0:
        raise ValueError("The objective's hessian has negative values. Clip them.")
    return given


def declared_mean(function: Any, sample: Sample, scores: Floats) -> float:
    """Return the weighted mean of what its method `loss` gives for each row."""
    n_rows = len(sample.y)
    losses = read_numbers(
        function.loss(sample.y.copy(), by_row(scores)), "the objective's loss", n_rows
    )
    weights = np.ones(n_rows) if sample.weights is None else sample.weights
    return math.fsum((losses * weights).tolist()) / math.fsum(weights.tolist())


def custom_derivatives(
    function: Differentiate, y: Floats, scores: Floats, is_probe: bool
) -> Floats:
    """Return the shape (2, outputs, rows). A probe outside the loss's domain gets NaN."""
    if not is_probe:
        return _differentiate(function, y, scores)
    try:
        with np.errstate(all="ignore"):
            return _differentiate(function, y, scores)
    except (ArithmeticError, AssertionError, ValueError):
        return np.full((2, *scores.shape), np.nan)
