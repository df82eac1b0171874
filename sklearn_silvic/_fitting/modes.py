"""The values of `boosting_type`: which scores an iteration corrects, and how its trees count."""

import math
from collections.abc import Callable

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import GrowingModel
from sklearn_silvic._fitting.devices import DeviceBooster
from sklearn_silvic._fitting.scoreboard import Scoreboard
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats


def _grow_on(
    find_scores: Callable[[], Floats], booster: DeviceBooster, grown: GrowingModel
) -> _core.Ensemble:
    scores = find_scores()
    return booster.grow(grown, scores, lambda: np.copyto(scores, find_scores()))


class Boosting:
    """Each iteration corrects all before it."""

    def __init__(self, board: Scoreboard, grown: GrowingModel) -> None:
        self._board, self._grown = board, grown

    def advance(self, booster: DeviceBooster, settings: Settings) -> _core.Ensemble:
        """Add an iteration to the model and the scores, and return its trees."""
        step = self._board.grow(booster, self._grown)
        self._grown.add(step, booster.device)
        return step


class Dart(Boosting):
    """Rashmi and Gilad-Bachrach, "DART: Dropouts meet multiple additive regression trees", 2015.

    An iteration corrects the model without k of the earlier ones. So it stands in for those, and
    all k + 1 are shrunk until together they count as much as the k did. The iterations of a model
    that the fit continues are never left out.
    """

    def __init__(self, board: Scoreboard, grown: GrowingModel) -> None:
        super().__init__(board, grown)
        self._first = grown.n_iterations
        self._weights = np.empty(0)  # of the iterations from that one on

    def _draw(self, settings: Settings) -> list[int]:
        n, most = len(self._weights), settings.max_drop
        draws = _core.dropout_draws(settings.seed, self._grown.n_iterations, n + 1)
        if n == 0 or draws[-1] < settings.skip_drop:
            return []
        weights = np.ones(n) if settings.uniform_drop else self._weights
        mean = math.fsum(weights.tolist()) / n
        rate = min(settings.drop_rate, most / (n * mean * mean) if most > 0 else 1)
        drawn: list[int] = np.flatnonzero(draws[:n] < rate * weights / mean).tolist()
        return drawn[:most] if most > 0 else drawn

    def advance(self, booster: DeviceBooster, settings: Settings) -> _core.Ensemble:
        grown, drawn, share = self._grown, self._draw(settings), 1.0
        if drawn:
            share = 1 / (len(drawn) + (settings.learning_rate if settings.xgboost_dart_mode else 1))
            kept = len(drawn) * share
            factors = {self._first + i: grown.factors.get(self._first + i, 1) for i in drawn}
            dropped = grown.unshrunk().picked([(i, -own) for i, own in factors.items()])
            step = _grow_on(lambda: self._board.preview(dropped), booster, grown)
            step = step.picked([(0, share)])
            self._board.add(dropped.picked([(k, 1 - kept) for k in range(len(drawn))]))
            self._board.add(step)
            grown.add(step, booster.device)
            grown.factors |= {i: own * kept for i, own in factors.items()}
            self._weights[drawn] *= kept
        else:
            step = super().advance(booster, settings)
        if settings.drops_intercept and grown.n_iterations == 1:
            grown.fold_intercept()
        self._weights = np.append(self._weights, settings.learning_rate * share)
        return step


class Forest(Boosting):
    """Each iteration corrects only the constant, and includes it. The link takes their mean."""

    def __init__(
        self, board: Scoreboard, grown: GrowingModel, constant: _core.Ensemble, scores: Floats
    ) -> None:
        super().__init__(board, grown)
        self._constant, self._scores = constant, scores

    def advance(self, booster: DeviceBooster, settings: Settings) -> _core.Ensemble:
        step = _grow_on(self._scores.copy, booster, self._grown)
        step = self._constant.extended([step]).without_intercept()
        self._board.add(step)
        self._grown.add(step, booster.device)
        return step
