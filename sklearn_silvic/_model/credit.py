"""What derived features are found to do, credited to their columns in equal shares."""

from collections.abc import Callable
from functools import reduce
from itertools import groupby

import numpy as np

from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats, Rows

_BLOCK_VALUES = 2**22


def credit_columns(values: Floats, schema: Schema, axis: int = 0) -> Floats:
    """`axis` has an entry for each feature. Any further entries stay at its end."""
    if not schema.derived:
        return values
    kept = [*range(schema.n_columns), *range(schema.n_features, values.shape[axis])]
    credited, first = values.take(kept, axis), schema.n_columns
    for columns, run in groupby(own.columns for own in schema.derived_features):
        end = first + len(list(run))
        total = values.swapaxes(0, axis)[first:end].sum(axis=0)
        credited.swapaxes(0, axis)[list(columns)] += total / len(columns)
        first = end
    return credited


def by_column(compute: Callable[[Rows], Floats], rows: Rows, schema: Schema, *axes: int) -> Floats:
    """`compute` gives values by feature along these axes, for some of the rows.

    There may be far more features than columns, so it gets few rows at a time.
    """
    if not schema.derived:
        return compute(rows)
    n_blocks = len(rows) // max(_BLOCK_VALUES // schema.n_features ** len(axes), 1) + 1
    blocks = []
    for own in np.array_split(rows, n_blocks):
        blocks.append(reduce(lambda v, axis: credit_columns(v, schema, axis), axes, compute(own)))
    return np.concatenate(blocks)
