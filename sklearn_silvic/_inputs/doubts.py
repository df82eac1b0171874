"""The warning that a column is lost, or is probably not what its owner takes it for."""

import heapq

from sklearn_silvic._inputs.census import Census
from sklearn_silvic._inputs.columns import Column, is_missing
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._warnings import warn

# Fewer rows may all have new levels by chance.
SIZEABLE_BATCH = 30
_MOST_LEVELS = 65_535  # that get a bin in the core
_MOST_SHOWN = 20


def describe_loss(census: Census, levels: Levels, min_rows: int, *, is_named: bool) -> str | None:
    """Say what is wrong with a categorical column in a fit, if anything."""
    used = (n for value, n in census.counts.items() if n >= min_rows)
    is_lost = 2 * sum(heapq.nlargest(_MOST_LEVELS, used)) < census.n_rows
    is_declared = is_named or levels.source != "plain"
    looks = census.looks
    kind = "dates" if looks["dates"] > looks["numbers"] else "numbers"
    if looks[kind] > looks["words"] and (is_lost or not is_declared):
        strays = ", ".join(repr(value)[:40] for value in census.strays)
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


def describe_unseen(column: Column, levels: Levels) -> str:
    values, positions = column.factorized
    example = next(values[i] for i in positions if i >= 0 and not is_missing(values[i]))
    return (
        f"Column {column.label!r} has only levels that the model doesn't know, such as "
        f"{example!r:.40}, so all count as missing. It knows such levels as "
        f"{levels.values[0]!r:.40}. Check the spelling, or fit again with the new levels."
    )


def warn_of(problems: list[str], name: str) -> None:
    if problems:
        more = [f"And {len(problems) - _MOST_SHOWN} more."] * (len(problems) > _MOST_SHOWN)
        title = f"The model can make little use of some of {name}."
        warn("\n- ".join([title, *problems[:_MOST_SHOWN], *more]))
