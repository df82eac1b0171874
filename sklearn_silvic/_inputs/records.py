"""X as a dict, or a list of dicts, with a key for each column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._inputs.columns import ArrayColumn
from sklearn_silvic._inputs.derived.kinds import Source, extend
from sklearn_silvic._inputs.derived.words import Bag
from sklearn_silvic._inputs.frames import Frame
from sklearn_silvic._inputs.schema import Schema, read_one

Records = Sequence[Mapping[Any, Any]]


def as_records(X: Any) -> Records | None:
    """Return None for anything else. An empty list counts."""
    if isinstance(X, list | tuple):
        return X if not X or isinstance(X[0], Mapping) else None
    return [X] if isinstance(X, Mapping) and not sparse.issparse(X) else None


def to_frame(records: Records, name: str, schema: Schema | None) -> Frame:
    """Keys that the model has no column for are passed over."""
    for i, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise TypeError(f"Row {i} of {name} is a {type(record).__name__}, but row 0 is a dict.")
    if schema is None:
        keys = list(dict.fromkeys(key for record in records for key in record))
    elif schema.labels is None and records:
        raise ValueError(
            f"{name} has keys, but the model was fitted without column names. Pass the values as "
            "an array, or fit on a data frame."
        )
    else:
        keys = list(schema.labels or range(schema.n_columns))
    if schema is not None and records:
        spelt = {schema.known_as(key): key for key in records[0]}
        keys = [key if key in records[0] else spelt.get(key, key) for key in keys]
    for i, record in enumerate(records):
        if absent := [key for key in keys if key not in record]:
            raise ValueError(
                f"Row {i} of {name} lacks the key{'s' * (len(absent) > 1)} "
                f"{', '.join(map(repr, absent[:10]))}. Give None for a missing value."
            )
    for key in keys if records else ():
        if isinstance(value := records[0][key], list) or getattr(value, "shape", None):
            raise TypeError(
                f"Column {key!r} of {name} holds several values, but a dict stands for one row. "
                "Pass a list of dicts, or a data frame."
            )
    return Frame(records, keys, len(records), [_values(records, key) for key in keys], ArrayColumn)


def _values(records: Records, key: Any) -> NDArray[Any]:
    return np.fromiter((record[key] for record in records), object, len(records))


def look_up(X: Any, schema: Schema) -> _core.Table | None:
    """Return the table of a few dicts, if no value is in doubt.

    That is several times as quick for a few rows. All other cases are left to `to_frame`.
    """
    if not (records := as_records(X)) or len(records) > 16 or not schema.lookups:
        return None
    if not all(type(record) is dict for record in records):
        return None

    def bag(j: int) -> Bag:
        return Bag.of(ArrayColumn(key := schema.label(j), _values(records, key)))

    try:
        rows = [[find(record[key]) for key, find in schema.lookups] for record in records]
        table = _core.Table.from_matrix(np.array(rows, np.float64))
        if not schema.derived:
            return table
        readings = {
            j: np.array([read_one(kind, record[schema.label(j)]) for record in records])
            for j, kind in schema.readings.items()
        }
        return extend(Source(table, bag, readings), schema.derived)
    except (ArithmeticError, KeyError, TypeError):
        return None
