"""Boosting in this process: the core's objects, and the model that they grow."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._fitting.boosting import GrowingModel, Run, iterate
from sklearn_silvic._fitting.core_params import tree_params
from sklearn_silvic._fitting.devices import DeviceBooster
from sklearn_silvic._fitting.level_sets import limit_level_sets
from sklearn_silvic._fitting.modes import Boosting, Dart, Forest
from sklearn_silvic._fitting.own_loss import custom_derivatives
from sklearn_silvic._fitting.pace import thread_counts
from sklearn_silvic._fitting.scoreboard import Scoreboard
from sklearn_silvic._fitting.spread import measure_widening, refits
from sklearn_silvic._inputs.constraints import monotone_directions
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import SampleInputs, metadata_of
from sklearn_silvic._inputs.shards import WHOLE
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History
from sklearn_silvic._model.scores import KnownScores, start_scores
from sklearn_silvic._settings.device_support import obstacle
from sklearn_silvic._settings.scorings import TRAINING
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

# Applies a scorer. It is called as function(model, scorer, X, y, **metadata).
Scorer = Callable[..., float]


def obstacle_to_linear_leaves(settings: Settings, problem: Problem) -> str:
    """Name the setting that rules them out, if any does."""
    if any(monotone_directions(settings.monotone_constraints, problem.schema)):
        return "monotone_constraints, since a leaf's line could cross its neighbour's"
    if has_vector_leaves(settings, problem):
        return 'multi_strategy="multi_output_tree"'
    if problem.loss.kind.hessian == "refitted":
        return f"objective={settings.objective!r}, whose gradients don't say how steep a slope is"
    return obstacle(settings.device, "linear_tree")


def _obstacle_to_dart(settings: Settings) -> str:
    if settings.holds_out_rows:
        return "early_stopping=True, since later iterations change the earlier ones"
    if settings.warm_start:
        return "warm_start=True, since a continued fit would not equal an unbroken one"
    return obstacle(settings.device, "dart")


def obstacle_to_vector_leaves(settings: Settings, problem: Problem) -> str:
    if problem.loss.kind.shape:
        return f"objective={settings.objective!r}, whose outputs stand for different things"
    if any(monotone_directions(settings.monotone_constraints, problem.schema)):
        return "monotone_constraints, since a split is judged for all outputs together"
    return obstacle(settings.device, "multi_strategy")


def has_vector_leaves(settings: Settings, problem: Problem) -> bool:
    return settings.wants_vector_leaves and problem.loss.count_outputs(problem.training.y) > 1


def _checked_params(settings: Settings, problem: Problem) -> _core.TreeParams:
    if has_vector_leaves(settings, problem) and (
        other := obstacle_to_vector_leaves(settings, problem)
    ):
        raise ValueError(f'multi_strategy="multi_output_tree" cannot be combined with {other}.')
    if problem.loss.kind.shape and (other := obstacle(settings.device, "a loss's shape")):
        raise ValueError(f"objective={settings.objective!r} cannot be combined with {other}.")
    if settings.linear_tree and (other := obstacle_to_linear_leaves(settings, problem)):
        raise ValueError(f"linear_tree cannot be combined with {other}.")
    if settings.boosting_type == "dart" and (other := _obstacle_to_dart(settings)):
        raise ValueError(f'boosting_type="dart" cannot be combined with {other}.')
    return tree_params(settings, problem.schema, problem.loss.kind)


class Training(Run):
    """`start` is the model to continue, for a warm start or after a cluster has lost a worker.

    Fits on the same rows can share their `bins`.
    """

    _booster: DeviceBooster | None = None
    _lent: KnownScores | None = None

    def __init__(
        self,
        settings: Settings,
        problem: Problem,
        start: FittedModel | None,
        scorer: Scorer | None = None,
        bins: Bins | None = None,
    ) -> None:
        if bins is not None:
            bins.check(settings, problem)
        self._bins = bins
        self._settings, self._problem, self._scorer = settings, problem, scorer
        self._n_threads = count_threads(settings.n_jobs)
        sample, loss = problem.training, problem.loss
        self._params = _checked_params(settings, problem)
        self.training_rows = SampleInputs(sample, problem.classes, problem.loss)
        for held_out, _ in list(problem.validation.values())[:1]:
            self.validation_rows = SampleInputs(held_out, problem.classes, problem.loss)
        self._objective = sample.objective(loss, self._n_threads)
        if problem.intercept is None:
            self._use_own_loss()
        empty = self._without_trees(np.zeros(self._objective.n_outputs))
        if start is not None:
            self._check_warm_start(start.trees, empty.link)
        self._constant = self._best_constant()
        # A warm start measures them on the constant model too, so that it equals one unbroken fit.
        self._units = self._objective.units(
            start_scores(self._constant, self._problem), has_vector_leaves(settings, problem)
        )
        if problem.intercept is not None:
            self._use_own_loss()
        fresh = empty if empty.link.averages else self._constant
        self._start = FittedModel(
            settings.recorded(),
            loss.kind.lightgbm_name,
            problem.schema,
            problem.classes,
            fresh if start is None else start.trees_for(problem.schema),
            History(0) if start is None else start.history,
            problem.has_init_score,
        )
        self.scoreboard = Scoreboard(settings, problem, self._start.trees, self._score)

    def _use_own_loss(self) -> None:
        if (custom := self._problem.loss.custom) is not None:
            derivatives = partial(custom_derivatives, custom, self._problem.training.y)
            self._objective.take_derivatives_from(derivatives)

    def _without_trees(self, intercept: Floats) -> _core.Ensemble:
        own = self._objective.link
        link = _core.Link(own.curve, 1, self._settings.boosting_type == "rf", own.curves)
        return _core.Ensemble(self._problem.schema.n_features, link, intercept.tolist())

    def _check_warm_start(self, start: _core.Ensemble, link: _core.Link) -> None:
        if start.link != link:
            raise ValueError(
                f"warm_start=True cannot continue this model with objective="
                f"{self._settings.objective!r}: its trees stand for scores of another kind. It "
                "was fitted with another loss, or by LightGBM as a random forest or with an option "
                "such as reg_sqrt or sigmoid."
            )
        if start.n_outputs != self._objective.n_outputs:
            raise ValueError(
                f"warm_start=True cannot continue a model of {start.n_outputs} outputs with "
                f"{self._objective.n_outputs}."
            )
        is_wanted = has_vector_leaves(self._settings, self._problem)
        if start.n_trees and start.has_vector_leaves != is_wanted:
            raise ValueError("warm_start=True cannot continue a model of another multi_strategy.")

    def _best_constant(self) -> _core.Ensemble:
        if self._problem.intercept is not None:
            return self._without_trees(self._problem.intercept)
        sample = self._problem.training
        offsets = np.zeros((self._objective.n_outputs, len(sample.rows)))
        if sample.offsets is not None:
            offsets += sample.offsets.T
        return self._objective.best_constant(self._problem.schema.n_features, offsets)

    def _score(self, scorer: Any, rows: SampleInputs, raw: Floats) -> float:
        """`refuse_if_scored` knows this method by its name."""
        assert self._scorer is not None
        known = KnownScores(rows.X, raw)
        model = replace(self.grown.model(History(self.grown.n_iterations)), known_scores=known)
        try:
            return self._scorer(model, scorer, rows.X, rows.y, **metadata_of(rows))
        finally:
            known.expire()

    def _record(self) -> None:
        for curve, value in zip(self.grown.curves.values(), self.scoreboard.measure(), strict=True):
            curve.append(value)

    def _replay(self, trees: _core.Ensemble) -> None:
        self.grown.add(trees)
        self.scoreboard.add(trees)

    def _rewind(self) -> None:
        """Go back to before the first tree."""
        self.grown = GrowingModel(replace(self._start.first(0), history=History(0)))
        self.grown.curves = {series: [] for series in self.scoreboard.series}
        self._record()

    def _catch_up(self) -> None:
        """Bring the scores and their history up to the model that the run continues."""
        trees, earlier = self._start.trees, self._start.history
        n_kept = trees.n_iterations
        self._rewind()
        if n_kept == 0:
            return
        self._replay(trees)
        self._record()
        # Keep the earlier history if these rows give the same first and last value of every score.
        kept = {
            series: earlier.curves.get(series, ())[: n_kept + 1] for series in self.grown.curves
        }
        if all(list(kept[series][::n_kept]) == ends for series, ends in self.grown.curves.items()):
            self.grown.curves = {series: list(curve) for series, curve in kept.items()}
            return
        self.scoreboard.reset()
        self._rewind()
        for iteration in range(n_kept):
            self._replay(trees.picked([(iteration, 1)]))
            self._record()

    def start(self) -> None:
        self._catch_up()
        self._bins = self._bins or Bins.learn(self._settings, self._problem)
        self.scoreboard.follow(self._open_booster(), self._bins, self._objective)
        parts, mode = (self.scoreboard, self.grown), self._settings.boosting_type
        if mode == "rf":
            self._mode: Boosting = Forest(
                *parts, self._constant, start_scores(self._constant, self._problem)
            )
        else:
            self._mode = Dart(*parts) if mode == "dart" else Boosting(*parts)

    @cached_property
    def _level_set_limits(self) -> dict[int, int]:
        assert self._bins is not None
        parts = self._bins.data, self._objective, self._units
        make = partial(_core.Booster, *parts, n_threads=self._n_threads)
        return limit_level_sets(
            self._settings, self._problem, self._objective, self._constant, make
        )

    def _open_booster(self) -> DeviceBooster:
        assert self._bins is not None
        data, settings = self._bins.data, self._settings
        if settings.max_cat_threshold == "auto":
            self._params.level_set_limits = self._level_set_limits
        self._booster = DeviceBooster(
            partial(_core.Booster, data, self._objective, self._units, self._params),
            settings.device,
            thread_counts(self._n_threads, is_alone=self._problem.training.shards is WHOLE),
            data.n_dense_values,
            settings.n_estimators,
        )
        return self._booster

    def retune(self, settings: Settings) -> None:
        """Grow the next trees with other settings, for the same loss, mode and bins on the CPU."""
        assert self._bins is not None
        self._bins.check(settings, self._problem)
        self._params, self._settings = _checked_params(settings, self._problem), settings
        self._open_booster()

    def advance(self) -> _core.Ensemble:
        assert self._booster is not None
        self._end_loan()
        step = self._mode.advance(self._booster, self._settings)
        self._record()
        return step

    def checkpoint(self) -> FittedModel:
        if self._lent is None:
            self._lent = KnownScores(self.training_rows.X, self.scoreboard.raw(TRAINING))
        return replace(self.grown.model(), known_scores=self._lent)

    def finished(self, n_kept: int) -> FittedModel:
        model, problem = super().finished(n_kept), self._problem
        if model.lightgbm_objective == "normal":
            return replace(model, widening=self._widening(model))
        if model.lightgbm_objective == "cox":
            risks = model.raw_scores_of(problem.training, problem.table, self._n_threads)
            return replace(model, baseline=np.array(self._objective.baseline_hazard(risks)))
        return model

    def _widening(self, model: FittedModel) -> float:
        problem, settings = self._problem, self._settings
        if problem.validation and settings.stops_early:  # on rows that may be too few to narrow it
            rows = next(iter(problem.validation.values()))
            return max(measure_widening(model, [(model, *rows)], self._n_threads), 1)
        settings = settings.replace(n_estimators=model.trees.n_iterations, score_training=False)

        def fit(part: Problem) -> FittedModel:
            with closing(Training(settings, part, None)) as run:
                run.start()
                iterate(run.advance, range(settings.n_estimators), [])
                return run.grown.model()

        return measure_widening(model, refits(problem, fit, settings), self._n_threads)

    def _end_loan(self) -> None:
        if self._lent is not None:
            self._lent.expire()
        self._lent = None

    def has_diverged(self) -> bool:
        scores = self.scoreboard.raw(TRAINING)
        self.close()  # makes room for the scores at the start
        # Trees fit their own sample of the rows, which may cost the others a little.
        is_sampled = self._settings.subsample < 1 and self._settings.subsample_freq > 0
        margin = 0.1 if is_sampled else 1e-6
        return self._objective.has_risen(
            start_scores(self._constant, self._problem), scores, margin
        )

    def close(self) -> None:
        self._end_loan()
        if self._booster is not None:
            self._booster.close()
