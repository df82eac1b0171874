"""What derived features are found to do, credited to their columns."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.derived.kinds import Sum
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats, Rows

_BLOCK_VALUES = 2**22
_NEAR_CENTRE = 0.2  # in spreads of a sum's largest term


def _shares(own: Sum, table: _core.Table | None, rows: Rows | None) -> Floats:
    """Share by how far each term moves the sum from its centre: in these rows, or as a rule."""
    sizes = np.abs(own.factors) * own.spreads
    usual: Floats = sizes / sizes.sum()
    if table is None or rows is None:
        return usual[None]
    values = np.column_stack([table.column(j, rows) for j in own.columns])
    with np.errstate(all="ignore"):
        moves = (values - own.centres) * own.factors / (_NEAR_CENTRE * sizes.max())
        moves[np.isnan(moves)] = 0
        whole = moves.sum(axis=1, keepdims=True)
        # Where the moves cancel, their shares would have no bound, so the usual ones take over.
        shares = (moves * whole + usual) / (whole * whole + 1)
        return np.where(np.abs(shares).sum(axis=1, keepdims=True) < 1e3, shares, usual)


def credit_columns(
    values: Floats,
    schema: Schema,
    axis: int = 0,
    table: _core.Table | None = None,
    rows: Rows | None = None,
) -> Floats:
    """`axis` has an entry for each feature. Any further entries stay at its end.

    With a table, the first axis has these of its rows. Only a sum's columns get unequal shares.
    """
    if not schema.derived:
        return values
    kept = [*range(schema.n_columns), *range(schema.n_features, values.shape[axis])]
    credited, first = values.take(kept, axis), schema.n_columns
    sums = {features.start: own for own, features in schema.numbered if isinstance(own, Sum)}
    keys = ((own.columns, sums.get(k)) for k, own in enumerate(schema.derived_features, first))
    for (columns, own), run in groupby(keys):
        end = first + len(list(run))
        total = np.moveaxis(values, axis, -1)[..., first:end].sum(axis=-1, keepdims=True)
        shares = np.array([[1 / len(columns)]]) if own is None else _shares(own, table, rows)
        shares = shares.reshape(len(shares), *[1] * (total.ndim - 2), -1)
        np.moveaxis(credited, axis, -1)[..., columns] += total * (shares if axis else shares[0])
        first = end
    return credited


def by_column(
    compute: Callable[[Rows], Floats], table: _core.Table, rows: Rows, schema: Schema, *axes: int
) -> Floats:
    """`compute` gives values by feature along these axes, for some of the table's rows.

    There may be far more features than columns, so it gets few rows at a time.
    """
    if not schema.derived:
        return compute(rows)
    n_blocks = len(rows) // max(_BLOCK_VALUES // schema.n_features ** len(axes), 1) + 1
    blocks = []
    for own in np.array_split(rows, n_blocks):
        values = compute(own)
        for axis in axes:
            values = credit_columns(values, schema, axis, table, own)
        blocks.append(values)
    return np.concatenate(blocks)
