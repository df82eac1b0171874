"""The warning that a column is lost, or is probably not what its owner takes it for."""

from collections import Counter

import numpy as np

from sklearn_silvic._inputs.columns import Column
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.spelling import LOOKS
from sklearn_silvic._inputs.times import Kind
from sklearn_silvic._inputs.value_counts import ValueCounts
from sklearn_silvic._warnings import warn

# In a smaller batch, every row could have an unknown level by chance.
SIZEABLE_BATCH = 30
_MOST_SHOWN = 20


def _shown(value: object) -> str:
    return repr(value[:40]) if isinstance(value, str) else str(value)


def describe_loss(seen: ValueCounts, min_rows: int, *, is_named: bool) -> str | None:
    """Say what is wrong with a categorical column in a fit, if anything."""
    n_rare = seen.count_rare(min_rows)
    is_lost = 2 * n_rare > seen.n_rows
    is_declared = is_named or seen.source != "plain"
    looks: Counter[str] = Counter()
    for look, n in seen.looks.items():
        looks["dates" if "dates" in look or look == "times of day" else look.split()[-1]] += n
    kind = "dates" if looks["dates"] > looks["numbers"] else "numbers"
    # Marks such as "-" may stand for missing numbers, or be levels like "0".
    n_others = looks["words"] + looks["codes"] + (0 if n_rare else looks["gaps"])
    if looks[kind] > n_others and (is_lost or not is_declared):
        strays = ", ".join(map(_shown, seen.strays))
        return (
            f"Column {seen.label!r} is text, but holds mostly {kind}"
            + (f", beside cells such as {strays}" if strays else "")
            + f". Each value is taken as a level, without order. Convert the column to {kind}"
            + ("." if is_lost else ", or name it in categorical_features if they are codes.")
        )
    if is_lost:
        return (
            f"In column {seen.label!r}, most rows have a level that is too rare to learn from, "
            f"and count as missing. A level needs min_data_in_bin={min_rows} rows. Drop the "
            "column, group its levels, or make numbers of it."
        )
    return None


def describe_strays(column: Column, kind: Kind, levels: Levels | None) -> list[str]:
    """For a column whose text is read as numbers or dates."""
    if not column.has_text:
        return []
    (values, positions), looks = column.factorized, column.readings[0]
    harmless = [LOOKS.index(look) for look in (kind, "missing", "gaps")]
    strays = [values[i] for i in np.unique(positions[~np.isin(looks, harmless)[positions]])]
    doubtful = [own for own in strays if not (levels and levels.code_of(own) >= 0)]
    if not doubtful:
        return []
    remedy = "as 1234.5" if kind == "numbers" else "in ISO form, as 2024-03-31T14:30"
    return [
        f"Column {column.label!r} is read as {kind}, but has cells such as "
        f"{', '.join(map(_shown, sorted(doubtful, key=str)[:6]))}, which count as missing. Spell "
        f"them {remedy}. If all are codes, name the column in categorical_features."
    ]


def describe_unseen(column: Column, levels: Levels, *, is_frame: bool) -> list[str]:
    """For a column in which no row has a known level."""
    seen = ValueCounts.of(
        column, np.arange(len(column.factorized[1]), dtype=np.uint32), 1, allow_negative=is_frame
    )
    if seen.n_rows < SIZEABLE_BATCH or not levels.values:
        return []
    return [
        f"Column {column.label!r} has only levels that the model doesn't know, such as "
        f"{_shown(next(iter(seen.counts)))}, so all {seen.n_rows:,} count as missing. It knows "
        f"such levels as {_shown(levels.values[0])}. Check the spelling, or fit again with the new "
        "levels."
    ]


def warn_of(problems: list[str], name: str) -> None:
    if problems:
        lines = [f"Check these columns of {name}:", *problems[:_MOST_SHOWN]]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"And {len(problems) - _MOST_SHOWN} more.")
        warn("\n- ".join(lines))
