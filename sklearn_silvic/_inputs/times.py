"""Dates, times and durations as seconds, the same in any unit, time zone or library."""

import math
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal

import numpy as np
from narwhals.dependencies import get_pandas
from numpy.typing import NDArray

from sklearn_silvic._types import Floats

# What a column that is not categorical holds. The words are stored, and appear in messages.
Kind = Literal["numbers", "dates", "dates with a time zone", "durations", "times of day"]
# A time zone's name, or its seconds ahead of UTC.
Zone = str | int

_EPOCH = datetime(1970, 1, 1)
_ZERO: dict[Kind, Any] = {
    "dates": _EPOCH,
    "dates with a time zone": _EPOCH.replace(tzinfo=UTC),
    "durations": timedelta(),
    "times of day": _EPOCH,
}


def array_seconds(values: NDArray[Any]) -> Floats:
    """Take datetime64 or timedelta64. The fraction is added last, so the unit can't matter."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    seconds: Floats = whole.astype(np.int64) + (values - whole) / np.timedelta64(1, "s")
    return seconds


def _span_seconds(span: timedelta) -> float:
    nanoseconds = 1000 * span.microseconds + getattr(span, "nanoseconds", 0)
    return (86_400 * span.days + span.seconds) + nanoseconds / 1e9


def measure_moment(value: datetime) -> tuple[Kind, float]:
    kind: Kind = "dates" if value.tzinfo is None else "dates with a time zone"
    return kind, _span_seconds(value - _ZERO[kind])


def measure(value: Any) -> tuple[Kind, float] | None:
    """Return the kind and the seconds of a value that is not missing, or None if it is no time."""
    kind: Kind
    if isinstance(value, np.datetime64 | np.timedelta64):
        kind = "dates" if isinstance(value, np.datetime64) else "durations"
        return kind, float(array_seconds(np.array([value]))[0])
    if isinstance(value, datetime):
        return measure_moment(value)
    if isinstance(value, date):
        kind, value = "dates", datetime.combine(value, time())
    elif isinstance(value, timedelta):
        kind = "durations"
    elif isinstance(value, time) and value.tzinfo is None:
        kind, value = "times of day", datetime.combine(_EPOCH, value)
    elif (pandas := get_pandas()) and isinstance(value, pandas.Period):
        return measure(value.start_time)
    else:
        return None
    return kind, _span_seconds(value - _ZERO[kind])


def name_of_zone(zone: Any) -> Zone | None:
    """Take a tzinfo, or Arrow's text for one. None if it has neither a name nor one offset."""
    if isinstance(zone, str) and zone[0] in "+-":
        zone = time.fromisoformat(f"00:00{zone}").tzinfo
    if name := zone if isinstance(zone, str) else getattr(zone, "key", getattr(zone, "zone", None)):
        return 0 if name == "UTC" else str(name)
    return None if (offset := zone.utcoffset(None)) is None else int(offset.total_seconds())


def zone_of(moment: Any) -> Zone:
    named = 0 if moment.tzinfo is UTC else name_of_zone(moment.tzinfo)
    return int(moment.utcoffset().total_seconds()) if named is None else named


def from_seconds(seconds: float, kind: Kind) -> Any:
    """Round down to a microsecond. What is no date, such as infinity, stays a number."""
    try:
        value = _ZERO[kind] + timedelta(microseconds=math.floor(seconds * 1e6))
    except OverflowError:
        return seconds
    if kind == "times of day":
        return value.time() if seconds >= 0 else seconds
    return value
