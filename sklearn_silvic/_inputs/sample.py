"""The rows that take part in a fit, for training or for validation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs import records
from sklearn_silvic._inputs.frames import take_rows
from sklearn_silvic._inputs.shards import WHOLE, Shards
from sklearn_silvic._inputs.survival import as_fields
from sklearn_silvic._settings.losses import Loss
from sklearn_silvic._settings.scorings import TRAINING, VALIDATION
from sklearn_silvic._types import Floats, Rows


@dataclass(frozen=True)
class Inputs:
    """The arguments of `fit` that describe the training or the validation rows, unchecked."""

    X: Any
    y: Any
    sample_weight: Any = None
    init_score: Any = None
    qid: Any = None
    groups: Any = None


def suffix_of(name: str) -> str:
    """Return what ends the names of a validation set's arguments, in messages."""
    return "_val" if name == VALIDATION else f"_val[{name!r}]"


def validation_sets(given: Inputs) -> dict[str, Inputs]:
    """Take the `_val` arguments of `fit`. If y is a dict by set, they all are."""
    arguments = {field: own for field, own in vars(given).items() if own is not None}
    if arguments and not {"X", "y"} <= arguments.keys():
        raise ValueError("X_val and y_val go together, and other _val arguments need both.")
    if not isinstance(given.y, Mapping):
        return {VALIDATION: given} if arguments else {}
    names = list(given.y)
    if not all(isinstance(name, str) and name != TRAINING for name in names):
        raise ValueError(f"The keys of y_val must be text other than {TRAINING!r}, not {names}.")
    for field, own in arguments.items():
        is_dict = isinstance(own, Mapping)
        if not is_dict or set(own) - set(names) or (field == "X" and len(own) < len(names)):
            raise ValueError(f"{field}_val must be a dict with the keys of y_val, {names}.")
    return {name: Inputs(**{f: own.get(name) for f, own in arguments.items()}) for name in given.X}


@dataclass(frozen=True)
class Sample:
    """A selection of the rows of an X, which is never copied. Arrays have one entry a row."""

    X: Any
    rows: Rows  # positions in X
    ids: Rows  # ranks among X's rows of positive weight; every random draw is keyed by them
    y: Floats  # class numbers, for classification; a column for each target, if there are several
    weights: Floats | None = None  # of the loss: sample weight times class weight
    sample_weight: Floats | None = None  # what scorers are given
    offsets: Floats | None = None  # init_score, a column for each output
    queries: NDArray[np.intp] | None = None  # each query's rows are together, in order of id
    groups: NDArray[Any] | None = None  # as given. Rows of one group share a fold.
    shards: Shards = WHOLE  # which hold the other rows

    @classmethod
    def of_weighted_rows(cls, X: Any, y: Floats, **fields: Any) -> "Sample":
        rows = np.arange(len(y), dtype=np.uint32)
        sample = cls(X, rows, rows, y, **fields)
        if sample.weights is not None and not sample.weights.all():
            sample = sample.take(sample.weights > 0)
            sample = replace(sample, ids=rows[: len(sample.rows)])
        # Weights of 1 take the unweighted path, so that they give the very same model.
        if sample.weights is not None and not sample.shards.any((sample.weights != 1).any()):
            sample = replace(sample, weights=None)
        if sample.queries is not None:
            sample = sample.take(np.argsort(sample.queries, kind="stable"))
        return sample

    def take(self, which: NDArray[Any]) -> "Sample":
        arrays = {
            name: a for name, a in vars(self).items() if name != "X" and isinstance(a, np.ndarray)
        }
        return replace(self, **{name: array[which] for name, array in arrays.items()})

    def query_ends(self) -> Rows | None:
        if self.queries is None:
            return None
        return (np.flatnonzero(np.diff(self.queries, append=-1)) + 1).astype(np.uint32)

    def objective(self, loss: Loss, n_threads: int) -> _core.Objective:
        gains = loss.label_gain
        y = self.y if isinstance(gains, str) else np.take(gains, self.y.astype(np.intp))
        return _core.Objective(
            loss.kind.name,
            np.ascontiguousarray(y.T),
            self.weights,
            n_classes=loss.n_classes,
            parameters=loss.parameters,
            query_ends=self.query_ends(),
            n_threads=n_threads,
            shards=self.shards.collective,
        )

    def draw(
        self, share: float, seed: int | None, *, stratify: bool, leave: int = 0
    ) -> NDArray[np.bool_]:
        """Mark a share of the rows, of each class or of the queries, sparing `leave`.

        They are drawn at random, or without a seed are the last ones.
        """
        ends = self.query_ends()
        ids = self.ids if ends is None else self.ids[ends - 1]
        labels = self.y if self.y.ndim == 1 else self.y[:, -1] < np.inf  # which marks an event
        strata = labels.astype(np.uint32) if stratify else np.zeros(len(ids), np.uint32)
        counts = zip_longest(*self.shards.share(np.bincount(strata).tolist()), fillvalue=0)
        wanted = [max(min(math.ceil(share * n), n - leave), 0) for n in map(sum, counts)]
        sizes = np.array(wanted, dtype=np.int64)
        if seed is None:
            keys = strata.astype(np.int64) << 32 | ids
            ordered = np.sort(np.concatenate(self.shards.share(keys)))
            n_later = ordered.searchsorted((keys | 0xFFFFFFFF) + 1) - ordered.searchsorted(keys)
            drawn = n_later <= sizes[strata]
        else:
            drawn = np.zeros(len(ids), dtype=bool)
            drawn[_core.hold_out(ids, strata, sizes, seed, self.shards.collective)] = True
        return drawn if ends is None else drawn.repeat(np.diff(ends, prepend=0))

    def split(
        self, fraction: float, seed: int | None, *, stratify: bool
    ) -> tuple["Sample", "Sample"]:
        """Return the training and the validation rows. Every class keeps a row for training."""
        held_out = self.draw(fraction, seed, stratify=stratify, leave=1)
        if not self.shards.any(held_out.any()):
            n_rows = sum(self.shards.share(len(self.y)))
            few = f"n_samples={n_rows}" if self.queries is None else "a single query"
            raise ValueError(
                f"early_stopping=True cannot hold out validation rows from {few}. Pass X_val and "
                "y_val, or turn it off."
            )
        return self.take(~held_out), self.take(held_out)


class SampleInputs:
    """A sample in the form of `Inputs`, for scorers and callbacks. X is copied on first use."""

    def __init__(self, sample: Sample, classes: NDArray[Any] | None, loss: Loss) -> None:
        self._sample, self._classes, self._loss = sample, classes, loss
        self.sample_weight, self.qid = sample.sample_weight, sample.queries

    @cached_property
    def X(self) -> Any:
        sample = self._sample
        X: Any = sample.X.tocsr() if hasattr(sample.X, "tocsr") else sample.X
        X = records.as_records(X) or X
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if np.array_equal(sample.rows, np.arange(n_rows)):
            return X
        return take_rows(X, sample.rows.astype(np.intp))

    @cached_property
    def y(self) -> NDArray[Any]:
        y = self._sample.y
        if self._loss.kind.task == "survival":
            return as_fields(y)
        if self._classes is None:
            return y
        return y.astype(int) if y.ndim == 2 else self._classes.take(y.astype(np.intp))


def metadata_of(rows: Inputs | SampleInputs) -> dict[str, Any]:
    """Return what scorers and callbacks are given beside X and y."""
    arrays = {"sample_weight": rows.sample_weight, "qid": rows.qid}
    return {name: array for name, array in arrays.items() if array is not None}
