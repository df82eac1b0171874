"""The boosting loop. The core does one iteration a call, so Ctrl-C and callbacks act in between."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from sklearn_silvic import _core
from sklearn_silvic._device import DeviceBooster
from sklearn_silvic._losses import CustomDerivatives
from sklearn_silvic._monitor import Curve, Metric, Patience
from sklearn_silvic._params import tree_params
from sklearn_silvic._progress import HookArguments, Progress
from sklearn_silvic._sample import Sample
from sklearn_silvic._scores import RunningScores
from sklearn_silvic._threads import count_threads

if TYPE_CHECKING:
    from sklearn_silvic._base import BaseSilvic

# Scorers other than the loss see about this many training rows, since they cost more than a tree.
_SCORED_TRAINING_ROWS = 10_000


@dataclass(frozen=True)
class Outcome:
    model: _core.Model  # the iterations to keep
    device: str
    n_iterations_run: int
    training_scores: list[float]
    validation_scores: list[float]


class Training:
    """One run of boosting for an estimator whose inputs are already checked."""

    def __init__(
        self, estimator: "BaseSilvic", table: _core.Table, sample: Sample, start: _core.Model | None
    ) -> None:
        self._estimator = estimator
        self._table = table
        self._sample = sample
        self._n_threads = count_threads(estimator.n_jobs)
        self._params = tree_params(estimator, estimator._seed)
        self._loss = estimator._describe_loss()
        self._objective = self._loss.on(sample, self._n_threads)
        self._custom = self._loss.custom and CustomDerivatives(
            self._loss.custom, self._objective, sample.y
        )
        if start is not None:
            self._check_warm_start(start)
        self._start = start or self._constant_model()
        self._model = self._start.first(0)
        self._steps: list[_core.Model] = []  # not yet part of _model
        self._scores = self._running_scores(table, sample)
        self._training_curve: Curve | None = None
        self._validation_curve: Curve | None = None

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
        offsets = np.zeros((self._objective.n_outputs, len(self._sample.rows)))
        if self._sample.offsets is not None:
            offsets += self._sample.offsets.T
        return self._objective.constant_model(self._estimator.n_features_in_, offsets)

    def _running_scores(self, table: _core.Table, sample: Sample) -> RunningScores:
        return RunningScores(self._model, table, sample.rows, self._n_threads, sample.offsets)

    def _current_model(self) -> _core.Model:
        self._model = self._model.extended(self._steps)
        self._steps.clear()
        return self._model

    def _metric(self, sample: Sample) -> Metric:
        estimator = self._estimator
        scoring = estimator.scoring
        if scoring == "loss":
            loss = self._loss.on(sample, self._n_threads)
            return lambda scores: -loss.mean_loss(scores)
        if scoring in ("roc_auc", "average_precision") and self._loss.n_classes == 2:
            scored = replace(sample, weights=sample.sample_weight)
            native: Metric = getattr(self._loss.on(scored, self._n_threads), scoring)
            return native

        scorer = check_scoring(estimator, scoring)
        X = _take_rows(sample)
        y = estimator._decode_targets(sample.y)
        extra = _metadata(sample)
        return lambda scores: scorer(
            estimator._snapshot(self._current_model(), X, scores), X, y, **extra
        )

    def _curve(self, table: _core.Table, sample: Sample) -> Curve:
        scores = self._running_scores(table, sample)
        return Curve(scores, self._metric(sample))

    def validate_on(self, table: _core.Table, sample: Sample) -> None:
        """Record training and validation scores from now on."""
        estimator = self._estimator
        self._validation_curve = self._curve(table, sample)
        if estimator.scoring == "loss":
            self._training_curve = Curve(self._scores, self._metric(self._sample))
        else:
            share = _SCORED_TRAINING_ROWS / len(self._sample.rows)
            stratify = self._loss.n_classes > 0
            drawn = self._sample.draw(share, estimator._seed, stratify=stratify)
            self._training_curve = self._curve(self._table, self._sample.take(drawn))
        self._validation_curve.record()
        self._training_curve.record()

    def _take(self, step: _core.Model) -> None:
        """Account for an iteration that the training rows' own scores already include."""
        self._steps.append(step)
        for curve in (self._training_curve, self._validation_curve):
            if curve is not None:
                if curve.scores is not self._scores:
                    curve.scores.add(step)
                curve.record()

    def _make_booster(self) -> DeviceBooster:
        estimator = self._estimator
        dataset = _core.Dataset(
            self._table,
            self._sample.rows,
            self._sample.ids,
            is_categorical=estimator.is_categorical_.tolist(),
            max_bin=estimator.max_bin,
            min_data_in_bin=estimator.min_data_in_bin,
            subsample_for_bin=estimator.subsample_for_bin,
            seed=estimator._seed,
            n_threads=self._n_threads,
        )
        return DeviceBooster(
            partial(_core.Booster, dataset, self._objective, self._params),
            estimator.device,
            dataset.n_dense_values,
            (estimator.n_estimators - self._start.n_iterations) * self._start.n_outputs,
        )

    def _restore_scores(self) -> None:
        self._scores.reset(self._current_model())

    def _hook_arguments(self, final: _core.Model | None = None) -> HookArguments:
        """Describe the training rows, and the model so far or the `final` one."""
        estimator, sample = self._estimator, self._sample
        X = cache(partial(_take_rows, sample))

        def attributes() -> dict[str, Any]:
            model = final or self._current_model()
            return estimator._snapshot(model, None if final else X(), self._scores.values).__dict__

        return {
            "X": X,
            "y": cache(partial(estimator._decode_targets, sample.y)),
            "metadata": partial(_metadata, sample),
            "reconstruction_attributes": attributes,
        }

    def run(self, progress: Progress) -> Outcome:
        estimator = self._estimator
        n_done = self._start.n_iterations
        # Replaying a warm start's trees gives it the same scores as one unbroken fit.
        for iteration in range(n_done):
            step = self._start.step(iteration)
            self._scores.add(step)
            self._take(step)

        history = self._validation_curve.history if self._validation_curve else []
        patience = None
        if history and estimator.early_stopping:
            patience = Patience(history, max(n_done, 1), estimator.n_iter_no_change, estimator.tol)
        with self._make_booster() as booster:
            progress.start(n_done, self._hook_arguments())
            stop = False
            while n_done < estimator.n_estimators and not stop:
                progress.begin_iteration()
                if self._custom:
                    self._custom.update(self._scores.values)
                self._take(booster.grow(n_done, self._scores.values, self._restore_scores))
                n_done += 1
                stop = patience is not None and patience.is_exhausted()
                stop |= progress.end_iteration(history[-1] if history else None)

        model = self._current_model()
        if patience is not None:
            model = model.first(patience.best)
        progress.finish(model.n_iterations, self._hook_arguments(model))
        return Outcome(
            model,
            booster.device,
            n_done,
            self._training_curve.history if self._training_curve else [],
            history,
        )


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
