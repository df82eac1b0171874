"""Levels, labels and parameters as JSON. What JSON lacks becomes {"kind": content}."""

from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from narwhals.dependencies import get_pandas


def encode(value: Any) -> Any:
    """Raise TypeError for a value that `decode` could not bring back."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if isinstance(value, set | frozenset):
        return {"set": encode(sorted(value, key=repr))}
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, UUID):
        return {"uuid": str(value)}
    if (pandas := get_pandas()) and isinstance(value, pandas.Interval):
        return {"interval": encode([value.left, value.right, value.closed])}
    if pandas and isinstance(value, pandas.Period):
        return {"period": [value.ordinal, value.freqstr]}
    if isinstance(value, timedelta):
        if getattr(value, "nanoseconds", 0):
            return {"nanoseconds": value.value}  # type: ignore[attr-defined]
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    for kind in (datetime, date, time):
        if isinstance(value, kind):
            name = "timestamp" if getattr(value, "nanosecond", 0) else kind.__name__
            return {name: value.isoformat()}
    if isinstance(value, Collection):
        return encode(list(value))
    raise TypeError(f"{value!r} has no text form that reads back")


def _pandas() -> Any:
    import pandas as pd

    return pd


def _interval(content: list[Any]) -> Any:
    pd = _pandas()
    *ends, closed = content
    for kind, convert in ((datetime, pd.Timestamp), (timedelta, pd.Timedelta)):
        ends = [convert(end) if isinstance(end, kind) else end for end in ends]
    return pd.Interval(*ends, closed=closed)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": frozenset,
    "dict": dict,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "uuid": UUID,
    "interval": _interval,
    "period": lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    "timestamp": lambda text: _pandas().Timestamp(text),
    "nanoseconds": lambda count: _pandas().Timedelta(count, "ns"),
    "timedelta": lambda parts: timedelta(*parts),
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
}


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        ((kind, content),) = value.items()
        return _DECODERS[kind](decode(content))
    return value
