"""The warning that a column is lost, or is probably not what its owner takes it for."""

import heapq

import numpy as np

from sklearn_silvic._inputs.census import Census
from sklearn_silvic._inputs.columns import Column
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._warnings import warn

# In a smaller batch, every row could have an unknown level by chance.
SIZEABLE_BATCH = 30
_MOST_LEVELS = 65_535  # that get a bin in the core
_MOST_SHOWN = 20


def _shown(value: object) -> str:
    return repr(value[:40]) if isinstance(value, str) else str(value)


def describe_loss(census: Census, levels: Levels, min_rows: int, *, is_named: bool) -> str | None:
    """Say what is wrong with a categorical column in a fit, if anything."""
    frequent = (n for n in census.counts.values() if n >= min_rows)
    n_rare = census.n_rows - sum(heapq.nlargest(_MOST_LEVELS, frequent))
    is_lost = 2 * n_rare > census.n_rows
    is_declared = is_named or levels.source != "plain"
    looks = census.looks
    kind = "dates" if looks["dates"] > looks["numbers"] else "numbers"
    # Marks such as "-" may stand for missing numbers, or be levels like "0".
    n_others = looks["words"] + (0 if n_rare else looks["gaps"])
    if looks[kind] > n_others and (is_lost or not is_declared):
        strays = ", ".join(map(_shown, census.strays))
        return (
            f"Column {census.label!r} is text, but holds mostly {kind}"
            + (f", beside cells such as {strays}" if strays else "")
            + f". Each value is taken as a level, without order. Convert the column to {kind}"
            + ("." if is_lost else ", or name it in categorical_features if they are codes.")
        )
    if is_lost:
        return (
            f"In column {census.label!r}, most rows have a level that is too rare to learn from, "
            f"and count as missing. A level needs min_data_in_bin={min_rows} rows. Drop the "
            "column, group its levels, or make numbers of it."
        )
    return None


def describe_unseen(column: Column, levels: Levels, *, is_frame: bool) -> list[str]:
    """For a column in which no row has a known level."""
    census = Census.of(
        column, np.arange(len(column.factorized[1]), dtype=np.uint32), 1, allow_negative=is_frame
    )
    if census.n_rows < SIZEABLE_BATCH or not levels.values:
        return []
    return [
        f"Column {column.label!r} has only levels that the model doesn't know, such as "
        f"{_shown(next(iter(census.counts)))}, so all {census.n_rows:,} count as missing. It knows "
        f"such levels as {_shown(levels.values[0])}. Check the spelling, or fit again with the new "
        "levels."
    ]


def warn_of(problems: list[str], name: str) -> None:
    if problems:
        more = [f"And {len(problems) - _MOST_SHOWN} more."] * (len(problems) > _MOST_SHOWN)
        title = f"Check these columns of {name}:"
        warn("\n- ".join([title, *problems[:_MOST_SHOWN], *more]))
