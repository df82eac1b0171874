"""Sparse X as compressed rows. Work on its categorical columns is linear in the stored values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic._inputs import columns
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.value_counts import ValueCounts


def canonical_rows(matrix: Any) -> Any:
    """Return CSR with sorted, distinct indices, and leave the caller's matrix as it is."""
    if matrix.format in ("csr", "csc"):
        # SciPy's conversions trust the indices. The check may rebind arrays, hence the new object.
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        matrix.check_format(full_check=True)
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix.astype(columns.core_dtype(matrix.dtype), copy=False)


def _distinct_pairs(
    matrix: Any, wanted: Sequence[int]
) -> tuple[NDArray[np.bool_], list[tuple[int, Any]], NDArray[np.intp]]:
    """Return which stored values are in the wanted columns, their distinct pairs of column and
    value, and each one's position among the pairs.
    """
    is_wanted = np.zeros(matrix.shape[1], dtype=bool)
    is_wanted[wanted] = True
    chosen = is_wanted[matrix.indices]
    stored = matrix.data[chosen]
    values = np.unique(stored)
    keys = matrix.indices[chosen].astype(np.int64) * len(values) + values.searchsorted(stored)
    if matrix.shape[1] * len(values) <= len(keys):  # counting is quicker than sorting
        occurs = np.bincount(keys) > 0
        distinct, positions = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
    else:
        distinct, positions = np.unique(keys, return_inverse=True)
    indices, own = np.divmod(distinct, max(len(values), 1))
    return chosen, list(zip(indices.tolist(), values[own].tolist(), strict=True)), positions


def count_values(matrix: Any, indices: Sequence[int]) -> list[ValueCounts]:
    _, pairs, positions = _distinct_pairs(matrix, indices)
    found: dict[int, dict[Any, int]] = {j: {0: matrix.shape[0]} for j in indices}
    for (j, value), n in zip(pairs, np.bincount(positions).tolist(), strict=True):
        if value != 0:
            found[j][value] = n
            found[j][0] -= n
    return [ValueCounts.of_numbers(j, found[j]) for j in indices]


def recode(matrix: Any, levels: Mapping[int, Levels]) -> Any:
    """Replace levels by their codes."""
    in_place = [j for j, own in levels.items() if own.codes_zero_as_zero]
    chosen, pairs, positions = _distinct_pairs(matrix, in_place)
    data = matrix.data.astype(np.float64)
    data[chosen] = np.array([levels[j].code_of(value) for j, value in pairs])[positions]
    coded = sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
    others = [j for j, own in levels.items() if not own.codes_zero_as_zero]
    if not others:
        return coded
    # Their zeros need another code, and so have to be stored. One column is dense at a time.
    by_column, kept = matrix.tocsc(), np.setdiff1d(np.arange(matrix.shape[1]), others)
    parts = [coded[:, kept]]
    for j in others:
        column = columns.ArrayColumn(j, by_column[:, [j]].toarray().ravel())
        parts.append(sparse.coo_array(levels[j].encode(column)[:, None]))
    joined = sparse.hstack(parts, format="csr", dtype=np.float64)
    return canonical_rows(joined[:, np.argsort([*kept, *others])])
