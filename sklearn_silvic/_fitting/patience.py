"""The decision to stop early."""

import math


class Patience:
    """Follows the best iteration, from `earliest` on, of growing histories of scores and losses.

    Both are higher for a better model. The loss decides between iterations whose scores tie, since
    a score such as AUC can be perfect long before the predictions are any good. Scores tie if they
    are short of the highest by at most `slack`, as a share of what the fit has gained.

    A change is progress if it exceeds `min_delta` plus the share `tol` of the first score.
    """

    def __init__(
        self,
        scores: list[float],
        losses: list[float],
        earliest: int,
        rounds: int,
        *,
        tol: float = 0,
        min_delta: float = 0,
        slack: float = 0,
    ) -> None:
        self._scores, self._losses, self._rounds = scores, losses, rounds
        self._tol, self._min_delta, self._slack = tol, min_delta, slack
        self._top = self.last_progress = self.best = earliest

    def _beats(self, latest: int, other: int, tol: float = 0, min_delta: float = 0) -> bool:
        top, first = self._scores[self._top], self._scores[0]
        enough = top - (self._slack * abs(top - first) if math.isfinite(top - first) else 0)
        is_tie = min(self._scores[latest], self._scores[other]) >= enough
        history = self._losses if is_tie else self._scores
        # Relative to the first score, so that the units of y don't matter.
        margin = tol * abs(history[0]) if math.isfinite(history[0]) else 0
        return history[latest] > history[other] + margin + min_delta

    def is_exhausted(self) -> bool:
        """Take note of the newest score, and say whether to stop."""
        scores = self._scores
        latest = len(scores) - 1
        if math.isnan(scores[latest]):
            raise ValueError(
                f"The validation score is NaN at iteration {latest}, so early stopping cannot "
                "work. Check that `scoring` is defined on the validation rows."
            )
        if scores[latest] > scores[self._top]:
            self._top = latest
        if self._beats(latest, self.best):
            self.best = latest
        if self._beats(latest, self.last_progress, self._tol, self._min_delta):
            self.last_progress = latest
        return latest - self.last_progress >= self._rounds
