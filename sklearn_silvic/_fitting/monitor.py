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


def _negated_loss(scored: _core.Objective, factors: Floats | None) -> Callable[[Floats], float]:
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
                return _negated_loss(scored, problem.class_factors)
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
    """Follows the best iteration, from `earliest` on, of growing histories of scores and losses.

    Both are higher for a better model. The loss decides between iterations whose scores tie, since
    a score such as AUC can be perfect long before the predictions are any good. Scores tie if they
    are short of the highest by at most `slack`, as a share of what the fit has gained.
    """

    def __init__(
        self,
        scores: list[float],
        losses: list[float],
        earliest: int,
        settings: Settings,
        slack: float,
    ) -> None:
        self._scores, self._losses, self._settings, self._slack = scores, losses, settings, slack
        self._top = self._last_progress = self.best = earliest

    def _beats(self, latest: int, other: int, tol: float) -> bool:
        top, first = self._scores[self._top], self._scores[0]
        enough = top - (self._slack * abs(top - first) if math.isfinite(top - first) else 0)
        is_tie = min(self._scores[latest], self._scores[other]) >= enough
        history = self._losses if is_tie else self._scores
        # Relative to the first score, so that the units of y don't matter.
        margin = tol * abs(history[0]) if math.isfinite(history[0]) else 0
        return history[latest] > history[other] + margin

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
        if self._beats(latest, self.best, 0):
            self.best = latest
        if self._beats(latest, self._last_progress, self._settings.tol):
            self._last_progress = latest
        return latest - self._last_progress >= self._settings.n_iter_no_change
