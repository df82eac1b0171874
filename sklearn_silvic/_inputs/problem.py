"""All the arguments of one fit, checked against each other and against the settings."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._inputs.column_warnings import warn_of
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.constraints import warn_of_positions_that_are_labels
from sklearn_silvic._inputs.count_weights import with_repeated_rows
from sklearn_silvic._inputs.derived.kinds import Formula, Source, extend
from sklearn_silvic._inputs.derived.words import Bag
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.frames import as_frame
from sklearn_silvic._inputs.learning import learn_schema
from sklearn_silvic._inputs.offsets import add_column_offsets
from sklearn_silvic._inputs.sample import Inputs, Sample, suffix_of
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.shards import WHOLE, Shards
from sklearn_silvic._inputs.survival import check_bounds, read_bounds
from sklearn_silvic._inputs.targets import (
    MAX_OUTPUTS,
    read_amounts,
    read_groups,
    read_indicators,
    read_labels,
    read_offsets,
    read_queries,
    read_relevance,
    read_weights,
)
from sklearn_silvic._settings.losses import Loss
from sklearn_silvic._settings.scorings import VALIDATION
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Floats


@dataclass(frozen=True)
class Problem:
    schema: Schema
    classes: NDArray[Any] | None
    loss: Loss
    training: Sample
    table: _core.Table  # of the training rows
    validation: dict[str, tuple[Sample, _core.Table]]  # by the name of each set
    has_init_score: bool = False
    class_factors: Floats | None = None  # on the training rows' weights, by class
    # If set, the fit starts from this in place of the best constant, and never probes a callable
    # loss: that is called once an iteration, and the "auto" penalties don't adapt to it.
    intercept: Floats | None = None
    # For each of the tables, the words of its texts by column.
    bags: Mapping[_core.Table, Callable[[int], Bag]] = field(default_factory=dict)

    def source(self, table: _core.Table) -> Source:
        return Source(table, lambda j: self.bags[table](j))

    def with_formulas(self, formulas: tuple[Formula, ...]) -> "Problem":
        if not formulas:
            return self
        schema = replace(self.schema, derived=self.schema.derived + formulas)
        tables = {self.table, *(table for _, table in self.validation.values())}
        wider = {own: extend(self.source(own), formulas) for own in tables}
        sets = {name: (own, wider[table]) for name, (own, table) in self.validation.items()}
        return replace(self, schema=schema, table=wider[self.table], validation=sets)


@dataclass
class Reader:
    """Reads one fit's inputs. A warm start gives it the classes, and a schema to add levels to."""

    settings: Settings
    schema: Schema | None = None
    classes: NDArray[Any] | None = None
    shards: Shards = WHOLE
    warns: bool = True  # of columns that are lost

    _is_multilabel = False
    _class_factors: Floats | None = field(default=None, init=False)

    def read(self, data: Inputs, validation: Mapping[str, Inputs] | None = None) -> Problem:
        settings = self.settings
        features = self._features(data.X, "X")
        training, held_out = self._sample(data, "", features.n_rows), None
        if not validation and settings.holds_out_rows:
            if data.groups is not None:
                raise ValueError(
                    "early_stopping=True would hold out rows regardless of groups. Pass X_val and "
                    "y_val, with groups of their own."
                )
            seed = None if settings.time_ordered else settings.seed
            training, held_out = training.split(
                settings.validation_fraction, seed, stratify=self._loss().is_stratified
            )
        earlier = self.schema and self.schema.as_read()
        self.schema, problems = learn_schema(features, training.rows, settings, earlier)
        table = features.table(self.schema, warns=False)
        bags = {table: features.bag} if self.schema.read_further else {}
        if settings.repeats_rows:
            training = with_repeated_rows(training, table)
        sets = {} if held_out is None else {VALIDATION: (held_out, table)}
        for name, inputs in (validation or {}).items():
            suffix = suffix_of(name)
            if (data.init_score is None) != (inputs.init_score is None):
                raise ValueError(f"With X_val, init_score and init_score{suffix} go together.")
            features = self._features(inputs.X, f"X{suffix}")
            held_out = self._sample(inputs, suffix, features.n_rows)
            if held_out.y.shape[1:] != training.y.shape[1:]:
                raise ValueError(f"y{suffix} and y differ in their number of columns.")
            if settings.task != "survival":
                _check_target_order(data.y, inputs.y, f"y{suffix}")
            sets[name] = held_out, features.table(self.schema, warns=self.warns)
            bags |= {sets[name][1]: features.bag} if bags else {}
        if self.warns:
            warn_of(problems, "X")
            warn_of_positions_that_are_labels(settings, self.schema)
        return Problem(
            self.schema,
            self.classes,
            self._loss(),
            self._with_column_offsets(training, table),
            table,
            {name: (self._with_column_offsets(*own), own[1]) for name, own in sets.items()},
            has_init_score=data.init_score is not None,
            class_factors=self._class_factors,
            bags=bags,
        )

    def _with_column_offsets(self, sample: Sample, table: _core.Table) -> Sample:
        assert self.schema is not None
        loss = self._loss()
        if self.schema.offset_column is not None and loss.n_classes > 2:
            raise ValueError(
                f"offset_column would move all {loss.n_classes} classes' scores alike, which "
                "changes nothing. Pass init_score, with a column for each class."
            )
        n_outputs = loss.count_outputs(sample.y)
        offsets = add_column_offsets(
            sample.offsets,
            self.schema,
            table,
            sample.rows,
            n_outputs,
            has_shape=bool(loss.kind.shape),
        )
        return replace(sample, offsets=offsets)

    def _loss(self) -> Loss:
        n_classes = 0 if self.classes is None else len(self.classes)
        return self.settings.loss(n_classes, is_multilabel=self._is_multilabel)

    def _features(self, X: Any, name: str) -> Features:
        features = Features(X, name, self.schema)
        if 0 in (shape := (features.n_rows, features.n_columns)):
            raise ValueError(f"{name} is empty: its shape is {shape}.")
        return features

    def _sample(self, data: Inputs, suffix: str, n_rows: int) -> Sample:
        """`suffix` ends the arguments' names, such as "_val". It is "" for training."""
        task = self.settings.task
        sample_weight = weights = read_weights(
            data.sample_weight, f"sample_weight{suffix}", n_rows, self.shards
        )
        offsets = queries = None
        if task == "regressor":
            y = read_amounts(data.y, f"y{suffix}", n_rows, weights, self._loss())
        elif task == "classifier":
            y = self._number_classes(data.y, f"y{suffix}", n_rows, weights)
            weights = weights if suffix else self._with_class_weights(y, weights)
        elif task == "survival":
            y = read_bounds(data.y, f"y{suffix}", n_rows)
            check_bounds(y if weights is None else y[weights > 0], f"y{suffix}", self._loss())
        else:
            y = read_relevance(data.y, f"y{suffix}", n_rows, weights, self._loss())
            queries = read_queries(data.qid, f"qid{suffix}", n_rows)
        if (groups := data.groups if queries is None else data.qid) is not None:
            groups = read_groups(groups, n_rows)
        if data.init_score is not None:
            shape = n_rows, self._loss().count_outputs(y)
            offsets = read_offsets(
                data.init_score,
                f"init_score{suffix}",
                *shape,
                are_classes=task == "classifier",
                has_shape=bool(self._loss().kind.shape),
            )
        return Sample.of_weighted_rows(
            data.X,
            y,
            weights=weights,
            sample_weight=sample_weight,
            offsets=offsets,
            queries=queries,
            groups=groups,
            shards=self.shards,
        )

    def _number_classes(self, y: Any, name: str, n_rows: int, weights: Floats | None) -> Floats:
        """Return each row's position among the classes, or a column of 0 and 1 for each label."""
        if y is not None:
            y = y.toarray() if sparse.issparse(y) else as_array(y)
        if np.ndim(y) == 2 and y.shape[1] > 1:
            if name == "y":
                self._is_multilabel, self.classes = True, np.arange(y.shape[1])
            return read_indicators(y, name, n_rows)
        labels, positions = read_labels(y, name, n_rows)
        present = (
            np.full(len(labels), True) if weights is None else np.bincount(positions, weights) > 0
        )
        if self.classes is None:
            found = np.concatenate([own for own in self.shards.share(labels[present]) if len(own)])
            self.classes = read_labels(found, name, len(found))[0]
        classes = self.classes.tolist()
        _check_class_count(classes, self.settings)
        number_of = {label: k for k, label in enumerate(classes)}
        if unknown := [label for label in labels[present].tolist() if label not in number_of]:
            raise ValueError(
                f"{name} has the label {unknown[0]!r}, which is not among the classes that the "
                "model is trained on. Leave such rows out. With early_stopping=True and no y_val, "
                "every class keeps a row for training."
            )
        numbers = [number_of.get(label, 0) for label in labels.tolist()]
        are_same = numbers == list(range(len(numbers)))
        return positions.astype(float) if are_same else np.array(numbers, float)[positions]

    def _with_class_weights(self, y: Floats, sample_weight: Floats | None) -> Floats | None:
        assert self.classes is not None
        settings, labels = self.settings, self.classes.tolist()
        if settings.class_weight is None and settings.scale_pos_weight == 1:
            return sample_weight
        if self._is_multilabel:
            raise ValueError(
                "class_weight and scale_pos_weight don't apply to a y with a column for each "
                "label. Pass sample_weight, or fit a model for each label."
            )
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        if isinstance(settings.class_weight, str):
            # Exact sums, since NumPy's depend on the processor.
            totals = self.shards.exact_sums(weights[y == k].tolist() for k in range(len(labels)))
            share = math.fsum(totals) / len(labels)
            factors = np.array([share / total if total else 0.0 for total in totals])
        else:
            given = dict(settings.class_weight or {})
            # A key may name a class that this fold lacks, unless it looks like a misspelt one.
            left_out = [label for label in labels if label not in given]
            if left_out and given.keys() - set(labels):
                raise ValueError(f"The classes, {left_out}, are not in class_weight.")
            factors = np.array([given.get(label, 1) for label in labels], dtype=np.float64)
        factors[1] *= settings.scale_pos_weight
        self._class_factors = factors
        weights = weights * factors[y.astype(np.intp)]
        return read_weights(weights, "class_weight times sample weight", len(y), self.shards)


def _check_target_order(y: Any, other: Any, name: str) -> None:
    frames = (as_frame(own, name) if hasattr(own, "columns") else None for own in (y, other))
    first, second = (frame and frame.labels for frame in frames)
    if first and second and first != second and set(first) == set(second):
        raise ValueError(f"{name} has the columns {second}, but y has them in the order {first}.")


def _check_class_count(classes: list[Any], settings: Settings) -> None:
    n_classes = len(classes)
    if n_classes < 2:
        raise ValueError(
            f"y has only one class, {classes[0]!r}, among the rows of positive weight. A "
            "classifier needs at least two."
        )
    if n_classes > MAX_OUTPUTS:
        raise ValueError(
            f"y has {n_classes:,} classes, and the limit is {MAX_OUTPUTS:,}. If it holds amounts, "
            "use SilvicRegressor."
        )
    if n_classes > 2 and settings.objective == "binary":
        raise ValueError(f'objective="binary" needs two classes, but y has {n_classes}.')
    if n_classes > 2 and settings.scale_pos_weight != 1:
        raise ValueError(
            f"scale_pos_weight needs two classes, but y has {n_classes}. Use class_weight."
        )
