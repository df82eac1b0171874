"""One worker's partitions, read as a shard of the whole by the code that reads local data."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.columns import Column
from sklearn_silvic._inputs.derived.words import Bag
from sklearn_silvic._inputs.features import ColumnTypes, Features
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs, Sample
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.shards import Shards
from sklearn_silvic._inputs.value_counts import ValueCounts
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Rows

_T = TypeVar("_T")


@dataclass(frozen=True)
class Partitions:
    """A worker's part of X. None is empty, but there may be none."""

    numbers: list[int]  # their places in the collection, ascending
    tables: list[Any]

    def starts(self) -> NDArray[np.intp]:
        """Return each one's first row among the worker's, and then the end."""
        return np.cumsum([0, *(table.shape[0] for table in self.tables)])

    def global_ids(self, sample: Sample) -> Rows:
        """Turn ranks among the worker's rows of positive weight into ranks among all."""
        homes = np.searchsorted(self.starts(), sample.rows, side="right") - 1
        sizes = np.bincount(homes, minlength=len(self.numbers))
        own = zip(self.numbers, sizes.tolist(), strict=True)
        numbers, all_sizes = np.array(sorted(chain(*sample.shards.share(list(own))))).T
        firsts = (all_sizes.cumsum() - all_sizes)[np.searchsorted(numbers, self.numbers)]
        ids: Rows = (sample.ids + (firsts - (sizes.cumsum() - sizes))[homes]).astype(np.uint32)
        return ids


class PartitionedFeatures:
    """Stands in for `Features` during a fit, and answers for all workers' rows."""

    def __init__(self, X: Partitions, name: str, schema: Schema | None, shards: Shards) -> None:
        self.shards = shards
        self._parts = [Features(table, name, schema) for table in X.tables]
        self._starts = X.starts()
        self.n_rows = int(self._starts[-1])
        own = [(p.n_columns, p.labels, p.names) for p in self._parts]
        headers = [*chain(*shards.share(own[:1])), *own]
        self._n_columns, self.labels, self.names = headers[0]
        if shards.any(any(header[:2] != headers[0][:2] for header in headers)):
            raise ValueError("The partitions of X differ in their columns.")

    def find_types(self, settings: Settings) -> ColumnTypes:
        own = self._join(part.find_types(settings) for part in self._parts)
        return self._join(self.shards.share(own))

    def _join(self, parts: Iterable[ColumnTypes]) -> ColumnTypes:
        whole = ColumnTypes(np.zeros(self._n_columns, dtype=bool))
        for part in parts:
            whole.is_categorical |= part.is_categorical
            whole.ordered |= part.ordered
            whole.times |= part.times
        return whole

    def place_levels(self, schema: Schema) -> dict[int, Levels]:
        if schema.unplaced_levels is None:
            return schema.levels
        own = [part.place_levels(schema) for part in self._parts[:1]]
        return next(chain(*self.shards.share(own)))

    def _by_part(self, rows: Rows) -> Iterator[tuple[Features, Rows]]:
        rows = np.sort(rows)
        ends = np.searchsorted(rows, self._starts)
        for i, part in enumerate(self._parts):
            yield part, rows[ends[i] : ends[i + 1]] - int(self._starts[i])

    def examine(self, j: int, rows: Rows, function: Callable[[Column, Rows], _T]) -> list[_T]:
        found = chain(*(part.examine(j, own, function) for part, own in self._by_part(rows)))
        return list(chain(*self.shards.share(list(found))))

    def bag(self, j: int) -> Bag:
        return Bag.stack([part.bag(j) for part in self._parts])

    def count_values(self, indices: list[int], rows: Rows, least: int) -> list[ValueCounts]:
        """A value that is rare in each partition may be frequent in all, so none is left out."""
        by_part = [part.count_values(indices, own) for part, own in self._by_part(rows)]
        own = [ValueCounts.merge(column) for column in zip(*by_part, strict=True)]
        by_worker = filter(None, self.shards.share(own))
        return [ValueCounts.merge(column) for column in zip(*by_worker, strict=True)]

    def table(self, schema: Schema, *, warns: bool) -> _core.Table:
        tables = [part.table(schema, warns=warns) for part in self._parts]
        return _core.Table.stack(tables, schema.n_features)


def _refuse_split_queries(qid: NDArray[Any], name: str, sample: Sample) -> None:
    ends = sample.query_ends()
    assert ends is not None
    found = np.sort(np.concatenate(sample.shards.share(qid[sample.rows[ends - 1]])))
    if (repeated := found[1:][found[1:] == found[:-1]]).size:
        raise ValueError(
            f"The rows of query {repeated[:1].tolist()[0]!r} of {name} lie on more than one "
            "worker. Keep each query within one partition, for example with "
            'frame.shuffle("qid").persist().'
        )


class ShardReader(Reader):
    """Reads inputs whose X is `Partitions`."""

    def _features(self, X: Any, name: str) -> Any:
        return PartitionedFeatures(X, name, self.schema, self.shards)

    def _sample(self, data: Inputs, suffix: str, n_rows: int) -> Sample:
        sample = super()._sample(data, suffix, n_rows)
        if data.qid is not None:
            _refuse_split_queries(data.qid, f"qid{suffix}", sample)
        return replace(sample, ids=data.X.global_ids(sample))
