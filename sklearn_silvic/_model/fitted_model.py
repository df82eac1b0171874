"""Everything that a fit produces, as one immutable value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.features import read_table
from sklearn_silvic._inputs.offsets import add_column_offsets
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.targets import read_offsets
from sklearn_silvic._model.credit import by_column, credit_columns
from sklearn_silvic._model.history import History
from sklearn_silvic._model.offsets import refuse_if_scored
from sklearn_silvic._model.scores import KnownScores, RunningScores
from sklearn_silvic._settings.losses import has_shape
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats, Rows


@dataclass(frozen=True, eq=False)
class FittedModel:
    settings: Settings  # as recorded by the last fit
    # The loss goes by LightGBM's name if it has one, since models from there may have any of those.
    lightgbm_objective: str
    schema: Schema
    classes: NDArray[Any] | None
    trees: _core.Ensemble
    history: History
    needs_init_score: bool = False  # it was fitted with offsets that are not in X
    # Of Cox's loss: the times of events, and below them the logarithm of the cumulative hazard.
    baseline: Floats | None = None
    widening: float = 1.0  # of the normal loss: a factor on the deviations that the trees give
    # Lets scorers and staged predictions reuse raw scores that have been computed already.
    known_scores: KnownScores | None = None

    @property
    def is_multilabel(self) -> bool:
        return self.classes is not None and self.lightgbm_objective == "cross_entropy"

    @cached_property
    def predictor(self) -> _core.Predictor:
        return _core.Predictor(self.trees)

    def __getstate__(self) -> dict[str, Any]:
        """For Dask's messages. Stored estimators have a format of their own."""
        return vars(replace(self, known_scores=None))

    def attributes(self) -> dict[str, Any]:
        """Return the public attributes of an estimator that has this model."""
        history, n_kept = self.history, self.trees.n_iterations
        optional = {"feature_names_in_": self.schema.names, "classes_": self.classes}
        return {name: value for name, value in optional.items() if value is not None} | {
            "n_features_in_": self.schema.n_columns,
            "is_categorical_": self.schema.is_categorical.copy(),
            "device_": history.device,
            "n_iter_": history.n_iterations,
            "best_iteration_": n_kept,
            "train_score_": np.array(history.training_scores),
            "validation_score_": np.array(history.validation_scores),
            "best_score_": history.validation_scores[n_kept] if history.validation_scores else None,
        }

    def first(self, n_iterations: int) -> "FittedModel":
        baseline = self.baseline if n_iterations == self.trees.n_iterations else None
        trees = self.trees.first(n_iterations)
        return replace(self, trees=trees, baseline=baseline, known_scores=None)

    @property
    def has_scale(self) -> bool:
        """Whether it predicts its first output, and the second is the spread around that."""
        return self.lightgbm_objective in ("normal", "aft")

    def explained(self) -> "FittedModel":
        """Return the part that SHAP values are given for."""
        return (
            replace(self, trees=self.trees.output(0), known_scores=None) if self.has_scale else self
        )

    def trees_for(self, schema: Schema) -> _core.Ensemble:
        """Return the trees for a schema that has more levels, which may have moved these."""
        moved = {
            j: dict(enumerate(map(schema.levels[j].code_of, own.values)))
            for j, own in self.schema.levels.items()
            if own.is_ordered and own.values != schema.levels[j].values[: len(own.values)]
        }
        return self.trees.recoded(moved)

    def read(self, X: Any) -> tuple[_core.Table, Rows]:
        table = read_table(X, self.schema)
        return table, np.arange(table.n_rows, dtype=np.uint32)

    def importances(self, *, by_gain: bool) -> Floats:
        return credit_columns(self.trees.importances(by_gain), self.schema)

    def contributions(self, table: _core.Table, n_threads: int, init_score: Any) -> Floats:
        """Return the shape (rows, outputs, columns + 1)."""
        rows = np.arange(table.n_rows, dtype=np.uint32)
        values = by_column(
            lambda own: self.trees.contributions(table, own, n_threads), table, rows, self.schema, 2
        )
        if (offsets := self._read_init_score(init_score, len(rows))) is not None:
            values[:, :, -1] += offsets
        if (own := self.with_column_offsets(None, table, rows)) is not None:
            values[:, :, self.schema.offset_column] = own
        return values

    def with_column_offsets(
        self, offsets: Floats | None, table: _core.Table, rows: Rows
    ) -> Floats | None:
        return add_column_offsets(
            offsets,
            self.schema,
            table,
            rows,
            self.trees.n_outputs,
            has_shape=has_shape(self.lightgbm_objective),
        )

    def _read_init_score(self, init_score: Any, n_rows: int) -> Floats | None:
        if init_score is None:
            if self.needs_init_score:
                refuse_if_scored()
            return None
        if self.trees.link.averages:
            raise ValueError("init_score cannot be added to a random forest's sum of trees.")
        shape = n_rows, self.trees.n_outputs
        return read_offsets(
            init_score,
            "init_score",
            *shape,
            are_classes=self.classes is not None,
            has_shape=has_shape(self.lightgbm_objective),
        )

    def _start_scores(self, X: Any, n_threads: int, init_score: Any) -> RunningScores:
        table, rows = self.read(X)
        offsets = self.with_column_offsets(
            self._read_init_score(init_score, len(rows)), table, rows
        )
        return RunningScores(self.trees, table, rows, n_threads, offsets)

    def raw_scores(self, X: Any, n_threads: int, init_score: Any = None) -> Floats:
        """Return a new array of shape (outputs, rows)."""
        known = self.known_scores if init_score is None else None
        if known is not None and (values := known.copy_for(X)) is not None:
            return values
        scores = self._start_scores(X, n_threads, init_score)
        scores.add(self.predictor)
        return scores.values

    def raw_scores_of(self, sample: Sample, table: _core.Table, n_threads: int) -> Floats:
        """The same for rows that a fit has read."""
        scores = RunningScores(self.trees, table, sample.rows, n_threads, sample.offsets)
        scores.add(self.predictor)
        return scores.values

    def stages(self, X: Any, n_threads: int, init_score: Any = None) -> Iterator["FittedModel"]:
        """Yield the model after each iteration. Until the next, it knows its scores for X."""
        scores = self._start_scores(X, n_threads, init_score)
        for iteration in range(self.trees.n_iterations):
            scores.add(_core.Predictor(self.trees.picked([(iteration, 1)])))
            known = KnownScores(X, scores.values)
            yield replace(self, trees=self.trees.first(iteration + 1), known_scores=known)
            known.expire()
