"""Scores along the way, and the decision to stop early."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample, Shown
from sklearn_silvic._model.history import Series
from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._settings.scorings import TRAINING, Scoring, name_scorings
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

# Applies one of scikit-learn's scorers to some rows, given their raw scores.
ScoreRows = Callable[[Any, Shown, Floats], float]

# Scorers other than the loss see about this many training rows, since they cost more than a tree.
_SCORED_TRAINING_ROWS = 10_000


def scoring_objective(sample: Sample, problem: Problem, n_threads: int) -> _core.Objective:
    # Class weights steer the training, but are no part of any score.
    return replace(sample, weights=sample.sample_weight).objective(problem.loss, n_threads)


def _warn_of_common_positives(problem: Problem) -> None:
    """Unless the second class is 1 or True, the user may not mean it to be the positive one."""
    if problem.classes is None or problem.loss.n_classes != 2:
        return
    positive = problem.classes.tolist()[1]
    if positive != 1 and problem.training.y.mean() > 0.5:
        warn(
            f'"average_precision" scores the class {positive!r}, which is the more common one. To '
            "score the other, pass a y that is True for it."
        )


@dataclass(frozen=True)
class Monitor:
    scores: RunningScores
    metric: Callable[[Floats], float]  # of the raw scores; higher for a better model

    def measure(self) -> float:
        return float(self.metric(self.scores.values))


@dataclass
class Monitors:
    """Sets up each score on each set of rows, with the one that stops the fit first."""

    settings: Settings
    problem: Problem
    score_rows: ScoreRows

    def __post_init__(self) -> None:
        self._n_threads = count_threads(self.settings.n_jobs)
        self._scorings = name_scorings(self.settings.scoring, self.problem.loss, self.settings.task)
        if all(own.scorer != "loss" for own in self._scorings):
            self._scorings.append(Scoring("", "loss", 1))
        if self.problem.validation and self._scorings[0].scorer == "average_precision":
            _warn_of_common_positives(self.problem)

    def start(self, trees: _core.Ensemble, of_training: RunningScores) -> dict[Series, Monitor]:
        """Their raw scores start at the intercept of `trees`."""
        problem, settings, found = self.problem, self.settings, {}

        def follow(sample: Sample, table: _core.Table) -> tuple[Sample, RunningScores]:
            return sample, RunningScores(trees, table, sample.rows, self._n_threads, sample.offsets)

        def add(name: str, scoring: Scoring, sample: Sample, scores: RunningScores) -> None:
            monitor = Monitor(scores, self._metric(scoring.scorer, sample))
            found[Series(name, scoring.name, scoring.factor)] = monitor

        for name, held_out in problem.validation.items():
            rows = follow(*held_out)
            for scoring in self._scorings:
                add(name, scoring, *rows)
        if not (
            problem.validation if settings.score_training == "auto" else settings.score_training
        ):
            return found
        whole = rows = problem.training, of_training
        if len(self._scorings) > 1:
            own = problem.training
            share = _SCORED_TRAINING_ROWS / len(own.rows)
            drawn = own.draw(share, settings.seed, stratify=problem.loss.n_classes > 0)
            rows = follow(own.take(drawn), problem.table)
        for scoring in self._scorings:
            add(TRAINING, scoring, *(whole if scoring.name and scoring.scorer == "loss" else rows))
        return found

    def _metric(self, scorer: Any, sample: Sample) -> Callable[[Floats], float]:
        problem = self.problem
        is_native = scorer in ("roc_auc", "average_precision") and problem.loss.n_classes == 2
        if scorer == "loss" or is_native:
            scored = scoring_objective(sample, problem, self._n_threads)
            if not is_native:
                return lambda raw: -scored.mean_loss(raw)
        rows = Shown(sample, problem.classes)

        def score(raw: Floats) -> float:
            try:
                return (
                    getattr(scored, scorer)(raw)
                    if is_native
                    else self.score_rows(scorer, rows, raw)
                )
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
