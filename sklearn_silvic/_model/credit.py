"""What derived features are found to do, credited to their columns."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from sklearn_silvic import _core
from sklearn_silvic._inputs.derived.kinds import Sum
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._types import Floats, Rows

_BLOCK_VALUES = 2**22
_NEAR_CENTRE = 0.4  # in spreads of a sum's largest term


def _shares(own: Sum, table: _core.Table | None, rows: Rows | None) -> Floats:
    """Share by how far each term moves the sum from its centre: in these rows, or as a rule."""
    sizes = np.abs(own.factors) * own.spreads
    usual: Floats = sizes / sizes.sum()
    if table is None or rows is None:
        return usual
    values = np.column_stack([table.column(j, rows) for j in own.columns])
    with np.errstate(all="ignore"):
        moves = (values - own.centres) * own.factors / (_NEAR_CENTRE * sizes.max())
        moves[np.isnan(moves)] = 0
        whole = moves.sum(axis=1, keepdims=True)
        # Where the moves cancel, their shares would have no bound, so the usual ones take over.
        extra = (moves * whole + usual) / (whole * whole + 1) - usual
    extra[~np.isfinite(extra).all(axis=1)] = 0
    extra /= np.abs(extra).max(axis=1, keepdims=True, initial=1)
    return np.asarray(usual + extra)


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
    sums = {numbers.start: own for own, numbers in schema.numbered if isinstance(own, Sum)}
    features = enumerate(schema.derived_features, first)
    for (columns, the_sum), run in groupby((own.columns, sums.get(k)) for k, own in features):
        end = first + len(list(run))
        total = np.moveaxis(values, axis, -1)[..., first:end].sum(axis=-1, keepdims=True)
        shares = _shares(the_sum, table, rows) if the_sum else np.array([1 / len(columns)])
        if shares.ndim == 2:  # by row
            shares = np.expand_dims(shares, tuple(range(1, total.ndim - 1)))
        np.moveaxis(credited, axis, -1)[..., columns] += total * shares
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
