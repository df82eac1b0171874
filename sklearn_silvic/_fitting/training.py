"""Boosting in this process: the core's objects, and the scores that follow the model."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from sklearn_silvic import _core
from sklearn_silvic._fitting.devices import DeviceBooster
from sklearn_silvic._fitting.losses import custom_derivatives
from sklearn_silvic._fitting.monitor import Curve, Metric
from sklearn_silvic._fitting.params import tree_params
from sklearn_silvic._fitting.progress import HookArguments
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._model.scores import RunningScores
from sklearn_silvic._threads import count_threads
from sklearn_silvic._types import Floats

if TYPE_CHECKING:
    from sklearn_silvic._estimators.base import BaseSilvic

# Scorers other than the loss see about this many training rows, since they cost more than a tree.
_SCORED_TRAINING_ROWS = 10_000


class Training:
    """The `Run` of an estimator whose inputs are already checked."""

    _booster: DeviceBooster | None = None
    _held_out: Sample | None = None

    def __init__(
        self, estimator: "BaseSilvic", table: _core.Table, sample: Sample, start: _core.Model | None
    ) -> None:
        self._estimator = estimator
        self._table = table
        self.sample = sample
        self._n_threads = count_threads(estimator.n_jobs)
        self._params = tree_params(estimator, estimator._seed)
        self._loss = estimator._describe_loss()
        self._objective = self._loss.on(sample, self._n_threads)
        if self._loss.custom:
            self._objective.take_derivatives_from(
                partial(custom_derivatives, self._loss.custom, sample.y)
            )
        if start is not None:
            self._check_warm_start(start)
        constant = self._constant = self._constant_model()
        # A warm start measures them on the constant model too, so that it equals one unbroken fit.
        self._units = self._objective.units(self._scores_of(constant))
        self._start = start or constant
        self._model = self._start.first(0)
        self._steps: list[_core.Model] = []  # not yet part of _model
        self.scores = self._running_scores(table, sample)
        self._curves: list[Curve] = []
        self.training_scores: list[float] = []
        self.validation_scores: list[float] = []
        self.device = "cpu"

    def _check_warm_start(self, start: _core.Model) -> None:
        if start.link != self._objective.link:
            raise ValueError(
                f"warm_start=True cannot continue this model with objective="
                f"{self._estimator.objective!r}: its trees stand for scores of another kind. It "
                "was fitted with another loss, or by LightGBM as a random forest or with an option "
                "such as reg_sqrt or sigmoid."
            )
        if start.n_outputs != self._objective.n_outputs:
            raise ValueError(
                f"warm_start=True cannot continue a model of {start.n_outputs} outputs with "
                f"{self._objective.n_outputs}."
            )

    def _constant_model(self) -> _core.Model:
        offsets = np.zeros((self._objective.n_outputs, len(self.sample.rows)))
        if self.sample.offsets is not None:
            offsets += self.sample.offsets.T
        return self._objective.constant_model(self._estimator.n_features_in_, offsets)

    def _running_scores(self, table: _core.Table, sample: Sample) -> RunningScores:
        return RunningScores(self._model, table, sample.rows, self._n_threads, sample.offsets)

    def _scores_of(self, model: _core.Model) -> Floats:
        sample = self.sample
        return RunningScores(
            model, self._table, sample.rows, self._n_threads, sample.offsets
        ).values

    def current_model(self) -> _core.Model:
        self._model = self._model.extended(self._steps)
        self._steps.clear()
        return self._model

    def _metric(self, sample: Sample) -> Metric:
        estimator = self._estimator
        scoring = estimator.scoring
        # Class weights steer the training, but are no part of any score.
        scored = replace(sample, weights=sample.sample_weight)
        if scoring == "loss":
            loss = self._loss.on(scored, self._n_threads)
            return lambda scores: -loss.mean_loss(scores)
        if scoring in ("roc_auc", "average_precision") and self._loss.n_classes == 2:
            native: Metric = getattr(self._loss.on(scored, self._n_threads), scoring)
            return native

        scorer = check_scoring(estimator, scoring)
        X = _take_rows(sample)
        y = estimator._decode_targets(sample.y)
        extra = _metadata(sample)
        return lambda scores: scorer(
            estimator._snapshot(self.current_model(), X, scores), X, y, **extra
        )

    def validate_on(self, table: _core.Table, sample: Sample) -> None:
        """Record training and validation scores from now on."""
        self._held_out = sample
        own, scores = self.sample, self.scores
        if self._estimator.scoring != "loss":
            share = _SCORED_TRAINING_ROWS / len(own.rows)
            stratify = self._loss.n_classes > 0
            own = own.take(own.draw(share, self._estimator._seed, stratify=stratify))
            scores = self._running_scores(self._table, own)
        self._curves = [
            Curve(scores, self._metric(own), self.training_scores),
            Curve(
                self._running_scores(table, sample), self._metric(sample), self.validation_scores
            ),
        ]
        try:
            for curve in reversed(self._curves):
                curve.record()
        except ValueError as error:
            absent = np.setdiff1d(np.arange(self._loss.n_classes), sample.y)
            if absent.size == 0 or self._estimator.scoring == "loss":
                raise
            raise ValueError(
                f"scoring={self._estimator.scoring!r} failed, and the validation rows lack the "
                f"class {self._estimator._decode_targets(absent).tolist()[0]!r}. Pass an X_val "
                f'with every class, or use scoring="loss". The scorer said: {error}'
            ) from error

    def _take(self, step: _core.Model) -> None:
        """Account for an iteration that the training rows' own scores already include."""
        self._steps.append(step)
        for curve in self._curves:
            if curve.scores is not self.scores:
                curve.scores.add(step)
            curve.record()

    def _make_booster(self, n_done: int) -> DeviceBooster:
        estimator = self._estimator
        dataset = _core.Dataset(
            self._table,
            self.sample.rows,
            self.sample.ids,
            is_categorical=estimator.is_categorical_.tolist(),
            max_bin=estimator.max_bin,
            min_data_in_bin=estimator.min_data_in_bin,
            subsample_for_bin=estimator.subsample_for_bin,
            seed=estimator._seed,
            n_threads=self._n_threads,
            shards=self.sample.shards.collective,
        )
        return DeviceBooster(
            partial(_core.Booster, dataset, self._objective, self._units, self._params),
            estimator.device,
            dataset.n_dense_values,
            (estimator.n_estimators - n_done) * self._start.n_outputs,
        )

    def _restore_scores(self) -> None:
        self.scores.reset(self.current_model())

    def hook_arguments(self, final: _core.Model | None = None) -> HookArguments:
        estimator, sample = self._estimator, self.sample
        X = cache(partial(_take_rows, sample))

        def attributes() -> dict[str, Any]:
            model = final or self.current_model()
            return estimator._snapshot(model, None if final else X(), self.scores.values).__dict__

        def validation() -> dict[str, Any]:
            rows = self._held_out
            if rows is None:
                return {}
            arrays = {"X": _take_rows(rows), "y": estimator._decode_targets(rows.y)}
            return {f"{name}_val": array for name, array in (arrays | _metadata(rows)).items()}

        y = cache(partial(estimator._decode_targets, sample.y))
        return HookArguments(X, y, partial(_metadata, sample), validation, attributes)

    def start(self, resumed: _core.Model | None = None) -> None:
        """`resumed` is what an earlier run on the same inputs had grown."""
        done = resumed or self._start
        # Replaying the trees gives the same scores as one unbroken fit.
        for iteration in range(done.n_iterations):
            step = done.step(iteration)
            self.scores.add(step)
            self._take(step)
        self._booster = self._make_booster(done.n_iterations)

    def advance(self) -> _core.Model:
        assert self._booster is not None
        iteration = self._model.n_iterations + len(self._steps)
        step = self._booster.grow(iteration, self.scores.values, self._restore_scores)
        self.device = self._booster.device
        self._take(step)
        return step

    def has_diverged(self) -> bool:
        self.close()  # makes room for the scores at the start
        # Trees fit their own sample of the rows, which may cost the others a little.
        is_sampled = self._params.subsample < 1 and self._params.subsample_freq > 0
        at_start = self._scores_of(self._constant)
        return self._objective.has_risen(at_start, self.scores.values, 0.1 if is_sampled else 1e-6)

    def close(self) -> None:
        if self._booster is not None:
            self._booster.close()


def _metadata(sample: Sample) -> dict[str, Any]:
    """Return what a scorer is given beside X and y."""
    arrays = {"sample_weight": sample.sample_weight, "qid": sample.queries}
    return {name: array for name, array in arrays.items() if array is not None}


def _take_rows(sample: Sample) -> Any:
    X = sample.X.tocsr() if hasattr(sample.X, "tocsr") else sample.X
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if len(sample.rows) == n_rows and sample.queries is None:
        return X
    return _safe_indexing(X, sample.rows.astype(np.intp))
