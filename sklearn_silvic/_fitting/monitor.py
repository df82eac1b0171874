"""Scores along the way, and the decision to stop early."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._types import Floats

# From raw scores of shape (outputs, rows) to a number that is higher for a better model.
Metric = Callable[[Floats], float]


@dataclass
class Monitor:
    """One metric on some rows. Entry i of `history` is its value after i iterations."""

    scores: RunningScores
    metric: Metric
    history: list[float]

    def measure(self) -> float:
        return float(self.metric(self.scores.values))


class Patience:
    """Follows the best iteration, from `earliest` on, of a growing history of scores."""

    def __init__(
        self, history: list[float], earliest: int, n_iter_no_change: int, tol: float
    ) -> None:
        self._history = history
        self._n_iter_no_change = n_iter_no_change
        self._tol = tol
        self._last_progress = earliest
        self.best = earliest

    def is_exhausted(self) -> bool:
        """Take note of the newest score, and say whether to stop."""
        history = self._history
        latest = len(history) - 1
        if math.isnan(history[latest]):
            raise ValueError(
                f"The validation score is NaN at iteration {latest}, so early stopping cannot "
                "work. Check that `scoring` is defined on the validation rows."
            )
        if history[latest] > history[self.best]:
            self.best = latest
        # Relative to the first score, so that the units of y don't matter.
        margin = self._tol * abs(history[0]) if math.isfinite(history[0]) else 0
        if history[latest] > history[self._last_progress] + margin:
            self._last_progress = latest
        return latest - self._last_progress >= self._n_iter_no_change
