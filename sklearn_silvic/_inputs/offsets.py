"""The amounts that are added to the raw scores: `init_score`, and the column `offset_column`."""

from typing import Any

from sklearn_silvic import _core
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.targets import read_offsets
from sklearn_silvic._types import Floats, Rows


def add_column_offsets(
    offsets: Floats | None,
    schema: Schema,
    table: _core.Table,
    rows: Rows,
    n_outputs: int,
    *,
    has_shape: bool,
) -> Floats | None:
    """Return the shape (rows, outputs), or None if there are no offsets of either kind."""
    if schema.offset_column is None:
        return offsets
    name = f"offset_column {schema.label(schema.offset_column)!r}"
    values: Any = table.column(schema.offset_column, rows)
    own = read_offsets(values, name, len(rows), n_outputs, are_classes=False, has_shape=has_shape)
    return own if offsets is None else offsets + own
