"""Boosting in this process: the core's objects, and the scores that follow the model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._fitting.boosting import GrowingModel, Run
from sklearn_silvic._fitting.devices import DeviceBooster
from sklearn_silvic._fitting.monitor import Monitor, Monitors, scoring_objective
from sklearn_silvic._fitting.own_loss import custom_derivatives
from sklearn_silvic._inputs.constraints import interaction_groups, monotone_directions
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Shown, metadata_of
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.history import History, Series
from sklearn_silvic._model.scores import KnownScores, RunningScores
from sklearn_silvic._settings.losses import LossKind
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

# Applies a scorer. It is called as function(model, scorer, X, y, **metadata).
Scorer = Callable[..., float]
_Params = TypeVar("_Params", _core.TreeParams, _core.BinParams)


def core_params(kind: type[_Params], settings: Settings, schema: Schema) -> _Params:
    """Fill the fields that the core lists. None and "auto" leave a field as the core has it."""
    values: dict[str, Any] = vars(settings) | {
        "monotone_constraints": monotone_directions(settings.monotone_constraints, schema),
        "interaction_constraints": interaction_groups(settings.interaction_constraints, schema),
        "linear_tree": bool(settings.linear_tree),
        "bounds_linear_terms": settings.linear_tree == "bounded",
        "coded_columns": list(schema.levels),
        "unused_columns": [] if schema.offset_column is None else [schema.offset_column],
        "reads_unseen_missing_as_zero": settings.unseen_missing == "zero",
    }
    params = kind()
    for name in kind.names:
        if values[name] not in (None, "auto"):
            setattr(params, name, values[name])
    return params


def tree_params(settings: Settings, schema: Schema, loss: LossKind) -> _core.TreeParams:
    if loss.needs_all_rows and settings.split_sample == "auto":
        settings = settings.replace(split_sample=1)
    return core_params(_core.TreeParams, settings, schema)


def bin_rows(settings: Settings, problem: Problem) -> _core.Dataset:
    sample, schema = problem.training, problem.schema
    return _core.Dataset(
        problem.table,
        sample.rows,
        sample.ids,
        is_categorical=schema.is_categorical.tolist() + [False] * len(schema.pairs),
        params=core_params(_core.BinParams, settings, schema),
        seed=settings.seed,
        n_threads=count_threads(settings.n_jobs),
        shards=sample.shards.collective,
    )


def obstacle_to_linear_leaves(settings: Settings, problem: Problem) -> str:
    """Name the setting that rules them out, if any does."""
    if any(monotone_directions(settings.monotone_constraints, problem.schema)):
        return "monotone_constraints, since a leaf's line could cross its neighbour's"
    if problem.loss.kind.hessian == "refitted":
        return f"objective={settings.objective!r}, whose gradients don't say how steep a slope is"
    if settings.device == "cuda":
        return 'device="cuda", which keeps only the bins of the values'
    return ""


class Training(Run):
    """`start` is the model to continue, for a warm start or after a cluster has lost a worker.

    Fits on the same rows can share their bins as `dataset`.
    """

    _booster: DeviceBooster | None = None
    _lent: KnownScores | None = None
    # Whether the device keeps the monitors' scores, and measures their losses.
    _is_watched = False

    def __init__(
        self,
        settings: Settings,
        problem: Problem,
        start: FittedModel | None,
        scorer: Scorer | None = None,
        dataset: _core.Dataset | None = None,
    ) -> None:
        self._dataset = dataset
        self._settings, self._problem, self._scorer = settings, problem, scorer
        self._n_threads = count_threads(settings.n_jobs)
        sample, loss = problem.training, problem.loss
        self._params = tree_params(settings, problem.schema, loss.kind)
        if settings.linear_tree and (obstacle := obstacle_to_linear_leaves(settings, problem)):
            raise ValueError(f"linear_tree cannot be combined with {obstacle}.")
        self.training_rows = Shown(sample, problem.classes)
        for held_out, _ in list(problem.validation.values())[:1]:
            self.validation_rows = Shown(held_out, problem.classes)
        self._objective = sample.objective(loss, self._n_threads)
        if loss.custom:
            derivatives = partial(custom_derivatives, loss.custom, sample.y)
            self._objective.take_derivatives_from(derivatives)
        if start is not None:
            self._check_warm_start(start.trees)
        self._constant = self._best_constant()
        # A warm start measures them on the constant model too, so that it equals one unbroken fit.
        self._units = self._objective.units(self._constant_scores())
        self._start = FittedModel(
            settings.recorded(),
            loss.kind.lightgbm_name,
            problem.schema,
            problem.classes,
            self._constant if start is None else start.trees_for(problem.schema),
            History(0) if start is None else start.history,
            problem.has_init_score,
        )
        self.scores = RunningScores(
            self._start.trees, problem.table, sample.rows, self._n_threads, sample.offsets
        )
        self._monitors: dict[Series, Monitor] = {}

    def _check_warm_start(self, start: _core.Ensemble) -> None:
        if start.link != self._objective.link:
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

    def _best_constant(self) -> _core.Ensemble:
        sample = self._problem.training
        offsets = np.zeros((self._objective.n_outputs, len(sample.rows)))
        if sample.offsets is not None:
            offsets += sample.offsets.T
        return self._objective.best_constant(self._problem.schema.n_features, offsets)

    def _constant_scores(self) -> Floats:
        table, sample = self._problem.table, self._problem.training
        return RunningScores(self._constant, table, sample.rows, 1, sample.offsets).values

    def _score(self, scorer: Any, rows: Shown, raw: Floats) -> float:
        """`refuse_if_scored` knows this method by its name."""
        assert self._scorer is not None
        known = KnownScores(rows.X, raw)
        model = replace(self.grown.model(History(self.grown.n_iterations)), known_scores=known)
        try:
            return self._scorer(model, scorer, rows.X, rows.y, **metadata_of(rows))
        finally:
            known.expire()

    def score_validation(self, raw: Floats) -> float:
        """Return the score that stops the fit, for any raw scores of its validation rows."""
        return float(next(iter(self._monitors.values())).metric(raw))

    def _record(self) -> None:
        if self._booster is not None and self._is_watched:
            values = [-loss for loss in self._booster.mean_losses()][: len(self._monitors)]
        else:
            if any(monitor.scores is self.scores for monitor in self._monitors.values()):
                self._fetch_scores()
            values = [monitor.measure() for monitor in self._monitors.values()]
        for series, value in zip(self._monitors, values, strict=True):
            self.grown.curves.setdefault(series, []).append(value)

    def _add(self, trees: _core.Ensemble, grown_on: str | None = None) -> None:
        """Add the trees to all scores. With `grown_on`, the training rows' already have them."""
        self.grown.add(trees, History(trees.n_iterations, grown_on or "cpu"))
        if self._is_watched:
            return
        behind = {self.scores, *(monitor.scores for monitor in self._monitors.values())}
        if behind := behind - {self.scores} if grown_on else behind:
            predictor = _core.Predictor(trees)
            for scores in behind:
                scores.add(predictor)

    def _rewind(self) -> None:
        """Go back to before the first tree."""
        self.grown = GrowingModel(replace(self._start.first(0), history=History(0)))
        self.scores.reset()
        monitors = Monitors(self._settings, self._problem, self._score)
        self._monitors = monitors.start(self._start.trees, self.scores)
        self._record()

    def _catch_up(self) -> None:
        """Bring the scores and their history up to the model that the run continues."""
        trees, earlier = self._start.trees, self._start.history
        n_kept = trees.n_iterations
        self._rewind()
        if n_kept == 0:
            return
        self._add(trees)
        # Keep the earlier history if these rows give the same first and last value of every score.
        for series, monitor in self._monitors.items():
            scores, curve = earlier.curves.get(series, ()), self.grown.curves[series]
            if scores[: n_kept + 1 : n_kept] != (curve[0], monitor.measure()):
                break
            curve[:] = scores[: n_kept + 1]
        else:
            return
        self._rewind()
        for iteration in range(n_kept):
            self._add(trees.step(iteration))
            self._record()

    def start(self) -> None:
        settings, problem = self._settings, self._problem
        self._catch_up()
        dataset = self._dataset or bin_rows(settings, problem)
        self._booster = DeviceBooster(
            partial(_core.Booster, dataset, self._objective, self._units, self._params),
            settings.device,
            dataset.n_dense_values / self._n_threads,
            settings.n_estimators,
        )
        # A device follows the loss on one validation set and on the training rows, and no more.
        is_plain_loss = settings.scoring == "loss" and problem.class_factors is None
        if len(problem.validation) == 1 and is_plain_loss:
            self._offer_watch(self._booster)

    def _offer_watch(self, booster: DeviceBooster) -> None:
        if booster.keeps_scores():
            problem, ((held_out, table),) = self._problem, self._problem.validation.values()
            both = held_out, problem.training
            losses = [scoring_objective(rows, problem, self._n_threads) for rows in both]
            scores = next(iter(self._monitors.values())).scores.values
            self._is_watched = booster.watch(table, held_out.rows, scores, losses)

    def _fetch_scores(self) -> None:
        if self._booster is not None:
            self._booster.fetch_scores(self.scores.values)

    def _restore_scores(self) -> None:
        self.scores.reset()
        self.scores.add(_core.Predictor(self.grown.model().trees))

    def advance(self) -> _core.Ensemble:
        assert self._booster is not None
        self._end_loan()
        step = self._booster.grow(self.grown, self.scores.values, self._restore_scores)
        self._add(step, grown_on=self._booster.device)
        self._record()
        return step

    def checkpoint(self) -> FittedModel:
        if self._lent is None:
            self._fetch_scores()
            self._lent = KnownScores(self.training_rows.X, self.scores.values)
        return replace(self.grown.model(), known_scores=self._lent)

    def _end_loan(self) -> None:
        if self._lent is not None:
            self._lent.expire()
        self._lent = None

    def has_diverged(self) -> bool:
        self._fetch_scores()
        self.close()  # makes room for the scores at the start
        # Trees fit their own sample of the rows, which may cost the others a little.
        is_sampled = self._settings.subsample < 1 and self._settings.subsample_freq > 0
        margin = 0.1 if is_sampled else 1e-6
        return self._objective.has_risen(self._constant_scores(), self.scores.values, margin)

    def close(self) -> None:
        self._end_loan()
        if self._booster is not None:
            self._booster.close()
