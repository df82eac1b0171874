"""A loss as the estimators describe it, and as the core computes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_matrix
from sklearn_silvic._types import Floats

Differentiate = Callable[[Floats, Floats], tuple[Any, Any]]


@dataclass(frozen=True)
class Loss:
    name: str  # the core's
    n_classes: int = 0
    parameters: tuple[float, ...] = ()
    # The user's derivatives. The named loss then only gives the link and the validation score.
    custom: Differentiate | None = None

    def count_outputs(self, y: Floats) -> int:
        n_targets = y.shape[1] if y.ndim == 2 else 1
        return self.n_classes if self.n_classes > 2 else max(len(self.parameters), n_targets)

    def on(self, sample: Sample, n_threads: int) -> _core.Objective:
        return _core.Objective(
            self.name,
            np.ascontiguousarray(sample.y.T),
            sample.weights,
            n_classes=self.n_classes,
            parameters=self.parameters,
            query_ends=sample.query_ends(),
            n_threads=n_threads,
            shards=sample.shards.collective,
        )


def by_row(scores: Floats) -> Floats:
    """Go from the core's shape, (outputs, rows), to the user's."""
    return scores.ravel() if len(scores) == 1 else np.ascontiguousarray(scores.T)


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
