"""The search behind the Auto estimators. Validation scores and sizes steer it, never the clock.

A few settings are tried one after another at a high learning rate, and each is kept if it helps.
The final model then covers a little more distance, learning rate times iterations, in small steps.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from sklearn_silvic._estimators.base import BaseSilvic
from sklearn_silvic._types import Floats

Settings = dict[str, Any]

MIN_ROWS = 200
_TRIAL = {"learning_rate": 0.2, "n_estimators": 120, "n_iter_no_change": 12, "early_stopping": True}
_FINAL_ITERATIONS = 500
_LEAST_LEARNING_RATE = 0.03


def first_settings(weights: Floats, *, has_own_penalty: bool) -> Settings:
    """`has_own_penalty` says whether the loss gets an L2 penalty by default."""
    typical = float(np.median(weights))
    return {
        "num_leaves": 31,
        "min_child_samples": 10,
        # Smoothing counts rows of the mean weight, and would stop far lighter ones from learning.
        "path_smooth": float(round(10 * min(typical / fmean(weights), 1))),
        "colsample_bytree": 0.7,
        "colsample_bynode": 0.8,
        "subsample": 1.0,
        "extra_trees": False,
        "reg_lambda": "auto" if has_own_penalty else typical,
    }


@dataclass(frozen=True)
class _Trial:
    settings: Settings
    score: float
    n_iterations: float  # the best

    def stopped_soon(self) -> bool:
        """Whether trees of this size soon had only noise left to fit."""
        return self.n_iterations < _TRIAL["n_estimators"] / 2


class Search:
    """`fit(settings)` returns a fitted estimator. `probe` is any that it has returned."""

    def __init__(
        self, fit: Callable[[Settings], BaseSilvic], probe: BaseSilvic, verbose: int
    ) -> None:
        self._fit = fit
        self._verbose = verbose
        self._seed = probe._seed
        self._n_rows = sum(leaf.count for leaf in probe._model.tree(0).leaves)
        self._most_levels = max((len(own.values) for own in probe._levels.values()), default=0)

    def _try(self, settings: Settings) -> _Trial:
        # Few rows give noisy scores, and cheap fits.
        n_splits = min(math.ceil(10_000 / self._n_rows), 3)
        share = 0.2 if self._n_rows < 100_000 else 0.1
        fits = [
            self._fit(
                settings | _TRIAL | {"validation_fraction": share, "random_state": seed % 2**32}
            )
            for seed in range(self._seed, self._seed + n_splits)
        ]
        trial = _Trial(
            settings,
            fmean(fit.validation_score_[fit.best_iteration_] for fit in fits),
            fmean(fit.best_iteration_ for fit in fits),
        )
        if self._verbose > 0:
            print(f"Validation score {trial.score:.6g} with {settings}", flush=True)
        return trial

    def _changes(self, first: _Trial) -> Iterator[Settings]:
        if self._n_rows >= 10_000 and not first.stopped_soon():
            yield {"num_leaves": 95}
        else:
            yield {"num_leaves": 10, "subsample": 0.8}
        yield {"extra_trees": True, "min_child_samples": 5}
        if self._most_levels > 32:
            yield {"max_cat_threshold": 8}

    def run(self, start: Settings) -> Settings:
        if self._n_rows < MIN_ROWS:
            return {}
        # Sampling keeps apart columns that may only act together.
        whole = start | {"colsample_bytree": 1.0, "colsample_bynode": 1.0}
        best = max(self._try(start), self._try(whole), key=lambda trial: trial.score)
        for change in self._changes(best):
            best = max(best, self._try(best.settings | change), key=lambda trial: trial.score)
        # More rows and smaller steps both overfit later, and a trial may have been cut short.
        was_cut_short = best.n_iterations > _TRIAL["n_estimators"] - _TRIAL["n_iter_no_change"]
        distance = best.n_iterations * _TRIAL["learning_rate"] * (2 if was_cut_short else 1.3)
        learning_rate = round(max(distance / _FINAL_ITERATIONS, _LEAST_LEARNING_RATE), 3)
        return best.settings | {
            "learning_rate": learning_rate,
            "n_estimators": math.ceil(distance / learning_rate),
        }
