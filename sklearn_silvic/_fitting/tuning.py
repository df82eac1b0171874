"""The search behind the Auto estimators. Validation scores and sizes steer it, never the clock.

A few settings are tried one after another at a high learning rate, and each is kept if it helps.
The final model then covers a little more distance, learning rate times iterations, in small steps.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from sklearn_silvic._fitting.boosting import boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats

Choice = dict[str, Any]  # values of some parameters

MIN_ROWS = 200
_TRIAL = {"learning_rate": 0.2, "n_estimators": 120, "n_iter_no_change": 12, "early_stopping": True}
_FINAL_ITERATIONS = 500
_LEAST_LEARNING_RATE = 0.03


def _first_choice(weights: Floats, *, has_own_penalty: bool) -> Choice:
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
    choice: Choice
    score: float
    n_iterations: float  # the best

    def stopped_soon(self) -> bool:
        """Whether trees of this size soon had only noise left to fit."""
        return self.n_iterations < _TRIAL["n_estimators"] / 2


def choose(settings: Settings, data: Inputs) -> Choice:
    """Return the parameters to change for the final fit."""
    return _Search(settings, data).run()


class _Search:
    def __init__(self, settings: Settings, data: Inputs) -> None:
        problem = Reader(settings, warns=False).read(data)
        sample, loss = problem.training, problem.loss
        self._n_rows = len(sample.rows)
        self._most_levels = max(
            (len(own.values) for own in problem.schema.levels.values() if not own.is_ordered),
            default=0,
        )
        weights = np.ones(self._n_rows) if sample.weights is None else sample.weights
        has_own_penalty = loss.kind.hessian == "varying" or loss.custom is not None
        self._start = _first_choice(weights, has_own_penalty=has_own_penalty)
        # Scores leave out class weights, so the trials get them as sample weights, unless a weight
        # of 0 would then take a class away.
        if loss.n_classes and settings.class_weight and len(np.unique(sample.y)) == loss.n_classes:
            of_each_row = np.zeros(problem.table.n_rows)
            of_each_row[sample.rows] = weights
            data = replace(data, sample_weight=of_each_row)
            settings = settings.replace(class_weight=None)
        self._settings, self._data = settings, data

    def _try(self, choice: Choice) -> _Trial:
        # Few rows give noisy scores, and cheap fits.
        n_splits = min(math.ceil(10_000 / self._n_rows), 3)
        share = 0.2 if self._n_rows < 100_000 else 0.1
        scores, n_iterations = [], []
        for seed in range(self._settings.seed, self._settings.seed + n_splits):
            settings = self._settings.replace(
                **choice | _TRIAL, validation_fraction=share, seed=seed % 2**32
            )
            model = boost(
                settings,
                Training(settings, Reader(settings, warns=False).read(self._data), None),
                [],
            )
            n_iterations.append(model.trees.n_iterations)
            scores.append(model.history.validation_scores[n_iterations[-1]])
        if self._settings.verbose > 0:
            print(f"Validation score {fmean(scores):.6g} with {choice}", flush=True)
        return _Trial(choice, fmean(scores), fmean(n_iterations))

    def _changes(self, first: _Trial) -> Iterator[Choice]:
        if self._n_rows >= 10_000 and not first.stopped_soon():
            yield {"num_leaves": 95}
        else:
            yield {"num_leaves": 10, "subsample": 0.8}
        yield {"extra_trees": True, "min_child_samples": 5}
        if self._most_levels > 32:
            yield {"max_cat_threshold": 8}

    def run(self) -> Choice:
        if self._n_rows < MIN_ROWS:
            return {}
        # Sampling keeps apart columns that may only act together.
        whole = self._start | {"colsample_bytree": 1.0, "colsample_bynode": 1.0}
        best = max(self._try(self._start), self._try(whole), key=lambda trial: trial.score)
        for change in self._changes(best):
            best = max(best, self._try(best.choice | change), key=lambda trial: trial.score)
        # More rows and smaller steps both overfit later, and a trial may have been cut short.
        was_cut_short = best.n_iterations > _TRIAL["n_estimators"] - _TRIAL["n_iter_no_change"]
        distance = best.n_iterations * _TRIAL["learning_rate"] * (2 if was_cut_short else 1.3)
        learning_rate = round(max(distance / _FINAL_ITERATIONS, _LEAST_LEARNING_RATE), 3)
        return best.choice | {
            "learning_rate": learning_rate,
            "n_estimators": math.ceil(distance / learning_rate),
        }
