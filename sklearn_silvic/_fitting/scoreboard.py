"""The one owner of a fit's raw scores and metrics, for every set of rows and on any device."""

from collections.abc import Callable
from functools import partial

from sklearn_silvic import _core
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._fitting.boosting import GrowingModel
from sklearn_silvic._fitting.devices import DeviceBooster
from sklearn_silvic._fitting.metrics import (
    Metric,
    ScoreRows,
    make_metric,
    scoring_objective,
    warn_of_common_positives,
)
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._model.history import Series
from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._settings.scorings import HIDDEN_LOSS, TRAINING, Scoring, name_scorings
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

# Scorers other than the loss see about this many training rows, since they cost more than a tree.
_SCORED_TRAINING_ROWS = 10_000


class _ScoredRows:
    """One set's raw scores. Trees are added to them only when they are read."""

    def __init__(
        self, start: _core.Ensemble, sample: Sample, table: _core.Table, n_threads: int
    ) -> None:
        self.sample, self.table, self._n_threads = sample, table, n_threads
        self.scores = RunningScores(start, table, sample.rows, n_threads, sample.offsets)
        self.waiting: list[_core.Ensemble] = []
        self.binned: _core.Dataset | None = None  # if set, it holds for all waiting trees
        self.fetch: Callable[[Floats], None] | None = None  # if a device keeps the scores

    def reset(self) -> None:
        self.waiting.clear()
        self.scores.reset()

    def add(self, trees: _core.Ensemble, to: Floats) -> None:
        if self.binned is None:
            self.scores.add(_core.Predictor(trees), to)
        else:
            self.binned.add_scores(trees, to, self._n_threads)

    def read(self) -> Floats:
        values = self.scores.values
        if self.fetch is not None:
            self.fetch(values)
        for trees in self.waiting:
            self.add(trees, values)
        self.waiting.clear()
        return values


class Scoreboard:
    """Its scores start at the intercept of `start`. The first one measured stops the fit."""

    def __init__(
        self, settings: Settings, problem: Problem, start: _core.Ensemble, score_rows: ScoreRows
    ) -> None:
        self._settings, self._problem = settings, problem
        self._n_threads = count_threads(settings.n_jobs)
        follow = partial(_ScoredRows, start, n_threads=self._n_threads)
        self._training = follow(problem.training, problem.table)
        self._sets = {name: follow(*own) for name, own in problem.validation.items()}
        self._others = list(self._sets.values())  # than the training rows
        self._measure_on_device: Callable[[], list[float]] | None = None

        scorings = name_scorings(settings.scoring, problem.loss, settings.task)
        if all(own.scorer != "loss" for own in scorings):
            scorings.append(Scoring(HIDDEN_LOSS, "loss", 1))
        if problem.validation and scorings[0].scorer == "average_precision":
            warn_of_common_positives(problem)
        scored = [(name, own, rows) for name, rows in self._sets.items() for own in scorings]
        if problem.validation if settings.score_training == "auto" else settings.score_training:
            drawn = self._training
            if len(scorings) > 1:
                self._others.append(drawn := follow(self._draw_training_rows(), problem.table))
            for own in scorings:
                is_whole = own.name != HIDDEN_LOSS and own.scorer == "loss"
                scored.append((TRAINING, own, self._training if is_whole else drawn))
        self._sets[TRAINING] = self._training
        self._monitors: dict[Series, tuple[_ScoredRows, Metric]] = {
            Series(name, own.name, own.factor): (
                rows,
                make_metric(own.scorer, rows.sample, problem, self._n_threads, score_rows),
            )
            for name, own, rows in scored
        }

    def _draw_training_rows(self) -> Sample:
        own, stratify = self._problem.training, self._problem.loss.is_stratified
        share = _SCORED_TRAINING_ROWS / len(own.rows)
        return own.take(own.draw(share, self._settings.seed, stratify=stratify))

    @property
    def series(self) -> list[Series]:
        return list(self._monitors)

    def raw(self, name: str) -> Floats:
        """Return a set's raw scores, which the next trees will change in place."""
        return self._sets[name].read()

    def preview(self, trees: _core.Ensemble) -> Floats:
        """Return what the training rows' raw scores would be with these trees too."""
        values = self._training.read().copy()
        self._training.add(trees, values)
        return values

    def watch(
        self,
        name: str,
        rows: tuple[Sample, _core.Table],
        binned: _core.Dataset | None,
        trees: _core.Ensemble,
    ) -> None:
        """Keep the raw scores of further rows from now on. `trees` are all that there are yet."""
        own = self._sets[name] = _ScoredRows(trees, *rows, self._n_threads)
        own.add(trees, own.scores.values)
        own.binned = None if self._settings.linear_tree else binned
        self._others.append(own)

    def measure(self) -> list[float]:
        """Return the latest value of each of the `series`."""
        if self._measure_on_device is not None:
            return [-loss for loss in self._measure_on_device()][: len(self._monitors)]
        return [metric(rows.read()) for rows, metric in self._monitors.values()]

    def score_validation(self, raw: Floats) -> float:
        """Return the score that stops the fit, for any raw scores of its validation rows."""
        return next(iter(self._monitors.values()))[1](raw)

    def reset(self) -> None:
        for rows in (self._training, *self._others):
            rows.reset()

    def add(self, trees: _core.Ensemble) -> None:
        """Add trees that don't come from `grow`."""
        for rows in (self._training, *self._others):
            rows.waiting.append(trees)

    def follow(self, booster: DeviceBooster, bins: Bins, objective: _core.Objective) -> None:
        """From now on, all trees come from this booster. `objective` is the one that it fits."""
        problem, settings = self._problem, self._settings
        for rows in (self._training, *self._others):
            rows.read()
        for rows in [] if settings.linear_tree else self._others:
            rows.binned = bins.of_rows(rows.sample, rows.table, self._n_threads)
        self._training.binned = None if settings.linear_tree else bins.data
        if booster.keeps_scores():
            self._training.fetch = booster.fetch_scores
        # Unless the next iteration starts from the scores, and from the loss, that are measured.
        is_declared = problem.loss.kind.name == "declared"
        if problem.class_factors is not None or settings.boosting_type != "gbdt" or is_declared:
            return
        for series, (rows, _) in self._monitors.items():
            if rows is self._training:
                self._monitors[series] = rows, lambda raw: -objective.mean_loss_ahead(raw)
        # A device follows the loss on one validation set and on the training rows, and no more.
        if booster.keeps_scores() and settings.scoring == "loss" and len(self._others) == 1:
            (rows,) = self._others
            if rows.binned is not None:
                both = rows.sample, problem.training
                losses = [scoring_objective(own, problem, self._n_threads) for own in both]
                booster.watch(rows.binned, rows.read(), losses)
                self._measure_on_device = booster.mean_losses

    def grow(self, booster: DeviceBooster, grown: GrowingModel) -> _core.Ensemble:
        """Have the booster grow the iteration after `grown`, and add it to all scores."""
        scores = self._training.scores

        def restore() -> None:
            scores.reset()
            scores.add(_core.Predictor(grown.model().trees))

        if self._training.waiting:
            self._training.read()
        trees = booster.grow(grown, scores.values, restore)
        for rows in self._others:
            rows.waiting.append(trees)
        return trees
