"""Arrow's many layouts, reduced to those that all of its functions take."""

from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow
from numpy.typing import NDArray


def is_from_pandas(kind: Any) -> bool:
    """Whether it holds periods or intervals, which only pandas can read."""
    return str(getattr(getattr(kind, "value_type", kind), "extension_name", "")).startswith(
        "pandas"
    )


def to_pandas(column: Any) -> Any:
    """Return an extension array. Arrow cannot convert a dictionary of periods or intervals."""
    if not get_pyarrow().types.is_dictionary(column.type):
        return column.to_pandas().array
    pd, is_ordered = get_pandas(), column.type.ordered
    parts = (
        pd.Categorical.from_codes(own.indices.fill_null(-1), own.dictionary.to_pandas(), is_ordered)
        for own in plain_column(column).chunks
    )
    return pd.concat(map(pd.Series, parts)).array


def _plain_chunk(chunk: Any) -> Any:
    pa = get_pyarrow()
    kind = chunk.type
    if pa.types.is_run_end_encoded(kind):
        rows = np.arange(chunk.offset, chunk.offset + len(chunk))
        return _plain_chunk(chunk.values).take(np.searchsorted(chunk.run_ends, rows, side="right"))
    if pa.types.is_dictionary(kind) and not is_from_pandas(kind):
        # A dictionary may hold nulls and repeats, and its indices may be too narrow to join others.
        levels = _plain_chunk(chunk.dictionary)
        if levels.null_count == len(levels):
            levels = pa.nulls(len(levels), "string" if levels.type == "null" else levels.type)
        levels = levels.dictionary_encode()
        indices = levels.indices.take(chunk.indices)
        return pa.DictionaryArray.from_arrays(indices, levels.dictionary, ordered=kind.ordered)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return chunk.cast(pa.decimal128(kind.precision, kind.scale))
    wider = {"string_view": "large_string", "binary_view": "large_binary", "halffloat": "float32"}
    return chunk.cast(wider[name]) if (name := str(kind)) in wider else chunk


def plain_column(column: Any) -> Any:
    """Take an array or a chunked array, and return a chunked one."""
    pa = get_pyarrow()
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return pa.chunked_array([_plain_chunk(chunk) for chunk in chunks or [pa.nulls(0, column.type)]])


def is_table(value: Any) -> bool:
    return (pa := get_pyarrow()) is not None and isinstance(value, pa.Table | pa.RecordBatch)


def column_in(value: Any) -> Any:
    """Return the Arrow data of an Arrow array, or of pandas' wrapper for one. Otherwise None."""
    if hasattr(getattr(value, "dtype", None), "pyarrow_dtype"):
        return getattr(value, "array", value).__arrow_array__()
    pa = get_pyarrow()
    return value if pa is not None and isinstance(value, pa.Array | pa.ChunkedArray) else None


def to_array(column: Any) -> NDArray[Any]:
    """Nulls become NaN, NaT or None."""
    column = plain_column(column)
    if get_pyarrow().types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return np.asarray(column)
