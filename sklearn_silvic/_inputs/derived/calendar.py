"""The calendar parts of dates, in a time zone that the fit fixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic import _core
from sklearn_silvic._inputs.columns import FEW_ROWS
from sklearn_silvic._inputs.times import Zone
from sklearn_silvic._types import Floats

_DAY = 86_400
# In the core's order, with the seconds after which each repeats.
CYCLES = {
    "minute": 3600,
    "hour": _DAY,
    "weekday": 7 * _DAY,
    "day of month": 31 * _DAY,
    "month": 366 * _DAY,
    "day of year": 366 * _DAY,
}
_LEAST_CYCLES = 1.25
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_KNOWN_YEARS = -6e10, 2.5e11  # as seconds, within those of `datetime`


def load_zone(zone: Zone) -> ZoneInfo | timezone:
    return ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(seconds=zone))


def _offsets(seconds: Floats, zone: str) -> Floats:
    first, last = _KNOWN_YEARS
    moments = (
        (_EPOCH + timedelta(seconds=own // 1 if first < own < last else 0)).astimezone(
            ZoneInfo(zone)
        )
        for own in seconds.tolist()
    )
    return np.array([(own.utcoffset() or timedelta()).total_seconds() for own in moments])


def _in_local_time(seconds: Floats, zone: Zone) -> Floats:
    if not isinstance(zone, str):
        return seconds + zone
    if len(seconds) <= FEW_ROWS:
        return seconds + _offsets(seconds, zone)
    # Only on a day that ends with another offset does each moment have to be looked up.
    days, positions = np.unique(np.floor(seconds / _DAY) * _DAY, return_inverse=True)
    offsets = _offsets(days, zone)
    changes, offsets = (offsets != _offsets(days + _DAY, zone))[positions], offsets[positions]
    offsets[changes] = _offsets(seconds[changes], zone)
    return seconds + offsets


def parts_of(seconds: NDArray[np.number], zone: Zone) -> NDArray[np.float32]:
    """Return a row for each of `CYCLES`."""
    return _core.calendar_parts(_in_local_time(seconds.astype(np.float64, copy=False), zone))


@dataclass(frozen=True)
class Extent:
    """The least and the largest of some moments, and of each of their parts."""

    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, seconds: Floats, zone: Zone) -> "Extent":
        rows = [seconds, *parts_of(seconds, zone)]
        lows = [np.fmin.reduce(own, initial=np.inf) for own in rows]
        return cls(np.array(lows), np.array([np.fmax.reduce(own, initial=-np.inf) for own in rows]))


def recurring_parts(extents: Sequence[Extent]) -> tuple[str, ...]:
    """Return those that vary, and come round again. Any other would say only what the date does."""
    span, *ranges = np.max([own.highs for own in extents], 0) - np.min(
        [own.lows for own in extents], 0
    )
    return tuple(
        name
        for (name, cycle), width in zip(CYCLES.items(), ranges, strict=True)
        if width > 0 and span >= _LEAST_CYCLES * cycle
    )
