"""A survival estimator's y, as two bounds on each row's time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.frames import as_frame
from sklearn_silvic._inputs.targets import read_numbers
from sklearn_silvic._settings.losses import Loss
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

_BOUNDS = ("lower", "upper")


def _columns(y: Any, name: str) -> tuple[list[Any], list[Any]]:
    """Return their labels and their values."""
    if labels := getattr(getattr(y, "dtype", None), "names", None):
        return list(labels), [y[label] for label in labels]
    if not hasattr(y, "columns") or (frame := as_frame(y, name)) is None:
        return [], list(array.T) if (array := as_array(y)).ndim == 2 else []
    columns = [frame.column(j) for j in range(len(frame.labels))]
    for own in columns:
        if own.kind not in (None, "numbers"):
            raise ValueError(
                f"Column {own.label!r} of {name} holds {own.kind}. Convert it to numbers, such as "
                "the days since each row's start."
            )
    return list(frame.labels), [
        np.array([*own.factorized[0], None])[own.factorized[1]]
        if own.holds_levels
        else own.numbers("numbers")
        for own in columns
    ]


def _find_word(values: NDArray[Any]) -> str | None:
    return next((own for own in values.tolist() if isinstance(own, str) and own.isalpha()), None)


def read_bounds(y: Any, name: str, n_rows: int) -> Floats:
    """Return a column of each. They are equal at an event. A censored row's upper is infinite."""
    labels, columns = _columns(y, name)
    if len(columns) != 2:
        raise ValueError(
            f"{name} needs two columns or fields: whether the event happened, and then the time."
        )
    names = [str(label).lower() for label in labels]
    if names and names[0] in ("censored", "is_censored"):
        warn(f"Column {labels[0]!r} of {name} is read as true for an event. Negate it if need be.")
    if set(names) == set(_BOUNDS):
        lower, upper = (columns[names.index(label)] for label in _BOUNDS)
        if (upper != upper).any():
            raise ValueError(f"{name} has a missing upper bound. A censored row needs infinity.")
        is_open = upper == np.inf
        lower = read_numbers(lower, f"{name}'s lower bound", n_rows)
        upper = read_numbers(np.where(is_open, 0, upper), f"{name}'s upper bound", n_rows)
        if ((upper < lower) & ~is_open).any():
            raise ValueError(f"{name} has an upper bound below its lower one.")
    else:
        if columns[0].dtype.kind in "OUT" and (word := _find_word(columns[0])):
            raise ValueError(
                f"{name}'s event holds text such as {word!r}. Make it True for an event, as in "
                'frame["churned"] == "Yes".'
            )
        events = read_numbers(columns[0], f"{name}'s event", n_rows)
        lower = upper = read_numbers(columns[1], f"{name}'s time", n_rows)
        if not np.isin(events, (0, 1)).all():
            is_swapped = np.isin(lower, (0, 1)).all()
            raise ValueError(
                f"The columns of {name} seem to be swapped. The event comes first, then the time."
                if is_swapped
                else f"The first column of {name} must be 1 or True for an event, and 0 or False "
                "for a censored row. For bounds on the time, name the columns lower and upper."
            )
        is_open = events == 0
    if lower.min() < 0:
        raise ValueError(f"{name} has a negative time, {lower.min()}.")
    return np.column_stack([lower, np.where(is_open, np.inf, upper)])


def check_bounds(bounds: Floats, name: str, loss: Loss) -> None:
    """Take the rows of positive weight."""
    lower, upper = bounds[bounds[:, 1] < np.inf].T
    if not len(lower):
        raise ValueError(f"{name} has no event: every row of positive weight is censored.")
    if loss.kind.name == "cox" and (lower < upper).any():
        raise ValueError(f'{name} has events between two bounds, which need objective="aft".')
    if loss.kind.name == "aft" and upper.min() < 1e-300:
        raise ValueError(
            f'{name} has an event at time 0, and objective="aft" takes the logarithm of the time. '
            'Give it the bounds 0 and your unit of time, or use objective="cox".'
        )


def as_fields(bounds: Floats) -> NDArray[Any]:
    """Return scikit-survival's form, unless an event lies between two bounds."""
    lower, upper = bounds.T
    is_simple = ((lower == upper) | (upper == np.inf)).all()
    fields = (
        {"event": upper < np.inf, "time": lower} if is_simple else {"lower": lower, "upper": upper}
    )
    y = np.empty(len(bounds), [(name, own.dtype) for name, own in fields.items()])
    for name, own in fields.items():
        y[name] = own
    return y
