"""Which features a fit derives from its dates and its text. No target is looked at."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from sklearn_silvic._inputs import spelling
from sklearn_silvic._inputs.columns import Column
from sklearn_silvic._inputs.constraints import (
    directions_by_column,
    find_offset_column,
    named_columns,
)
from sklearn_silvic._inputs.derived import calendar, words
from sklearn_silvic._inputs.derived.kinds import Calendar, Derived, Reading, Words
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._inputs.times import Kind, Zone
from sklearn_silvic._inputs.value_counts import ValueCounts
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Rows

MOST_WORDS = 1000
_LEAST_READABLE = 0.9  # of the cells that are no gaps
_FEW_VALUES = 32
_ROWS_A_CODE = 10
_LEAST_RARE_TEXTS = 0.1  # as a share of the rows. Below it, the levels say nearly all.
_LEAST_MEAN_WORDS = 1.5
_MOST_DIGITS = 0.6  # as a share of the words
_CODE = re.compile(r"0\d+|\d{16,}")  # whose number loses digits


def _spelled_kind(seen: ValueCounts) -> Kind | None:
    looks = seen.looks
    kind = max(spelling.KINDS, key=looks.__getitem__)
    is_read = looks[kind] >= max(_LEAST_READABLE * (seen.n_rows - looks["gaps"]), 1)
    return kind if is_read else None


def _may_be_codes(seen: ValueCounts, kind: Kind, min_rows: int) -> bool:
    """Whether the numbers or dates alone would lose something that the levels have."""
    frequent = {value: n for value, n in seen.counts.items() if n >= min_rows}
    if not all(isinstance(value, str) for value in frequent):
        return False
    read = {text: spelling.read(text) for text in frequent}
    values = [value for look, value in read.values() if look == kind]
    n_rows = sum(n for text, n in frequent.items() if read[text][0] == kind)
    if len({text.strip() for text in read if read[text][0] == kind}) > len(set(values)) or any(
        look in ("words", "codes") or _CODE.fullmatch(text) for text, (look, _) in read.items()
    ):
        return True
    are_whole = kind == "numbers" and all(value.is_integer() for value in values)
    # Without a stray cell, a file's reader would have made numbers of amounts.
    if are_whole and seen.looks[kind] == seen.n_rows:
        return 2 * n_rows >= seen.n_rows
    is_few = len(values) <= _FEW_VALUES or (are_whole and n_rows >= _ROWS_A_CODE * len(values))
    return is_few and n_rows >= _LEAST_READABLE * seen.looks[kind]


def _extent(column: Column, rows: Rows, kind: Kind, zone: Zone) -> calendar.Extent:
    return calendar.Extent.of(column.numbers(kind, has_strays=True)[rows], zone)


@dataclass
class Chooser:
    features: Features
    rows: Rows
    settings: Settings
    problems: list[str] = field(default_factory=list)

    def _zone(self, j: int, label: object) -> Zone:
        counts = sum(self.features.examine(j, self.rows, Column.zones), Counter[Zone]())
        zone = min(counts, key=lambda own: (-counts[own], str(own)), default=0)
        if len(counts) > 1:
            self.problems.append(
                f"Column {label!r} has several offsets from UTC, so its hours and days are taken "
                f"at the most common one, {calendar.load_zone(zone)}. To follow summer time, "
                "convert the column to a named time zone."
            )
        return zone

    def _calendar(self, j: int, label: object, kind: Kind) -> list[Derived]:
        if kind in ("numbers", "durations"):
            return []
        zone = self._zone(j, label) if kind == "dates with a time zone" else 0
        extents = self.features.examine(j, self.rows, partial(_extent, kind=kind, zone=zone))
        parts = calendar.recurring_parts(extents)
        return [Calendar(j, zone, parts)] if parts else []

    def _words(self, j: int, seen: ValueCounts, *, is_named: bool) -> list[Derived]:
        if not is_named and (
            seen.count_rare(self.settings.min_level_rows) < _LEAST_RARE_TEXTS * seen.n_rows
            or 2 * seen.looks["words"] <= seen.n_rows - seen.looks["gaps"]
        ):
            return []
        bag = self.features.bag(j).take(self.rows)
        own = bag.count(), int(np.count_nonzero(bag.lengths > 0))
        found = self.features.shards.share(own)
        counts, n_texts = sum((own for own, _ in found), Counter[str]()), sum(n for _, n in found)
        common = words.most_common(counts, self.settings.min_level_rows, n_texts, MOST_WORDS)
        has_phrases = counts.total() >= _LEAST_MEAN_WORDS * n_texts
        if not (common and (is_named or has_phrases)):
            return []
        n_digits = sum(n for word, n in counts.items() if word.isdigit())
        if not is_named and n_digits > _MOST_DIGITS * counts.total():
            self.problems.append(
                f"Column {seen.label!r} is read as free text, but most of its words are digits. "
                "If it holds amounts or dates, convert it to those. Otherwise name it in "
                "text_features."
            )
        return [Words(j, common)]

    def extended(self, schema: Schema, counted: dict[int, ValueCounts], named: set[int]) -> Schema:
        """`named` are the columns of `categorical_features`, which are left as they are."""
        settings, min_rows = self.settings, self.settings.min_level_rows
        directions = directions_by_column(settings.monotone_constraints, schema)
        texts = named_columns("text_features", settings, schema.names, schema.n_columns)
        offset_column = find_offset_column(settings, schema)
        times, spelled, derived = dict(schema.times), set(), list[Derived]()
        for j in sorted({*times, *counted}):
            seen, kind, is_free = counted.get(j), times.get(j), not directions.get(j)
            if seen and j in texts:
                derived += self._words(j, seen, is_named=True)
            elif not settings.derive_features:
                continue
            elif seen:
                is_lost = 2 * seen.count_rare(min_rows) > seen.n_rows
                is_declared = j in named or (seen.source != "plain" and not is_lost)
                if is_declared or not schema.is_categorical[j]:
                    continue
                if (kind := _spelled_kind(seen)) is None:
                    derived += self._words(j, seen, is_named=False)
                elif is_free and j != offset_column and _may_be_codes(seen, kind, min_rows):
                    derived.append(Reading(j, kind))
                else:
                    spelled.add(j)
                    times |= {} if kind == "numbers" else {j: kind}
            if kind and is_free:
                derived += self._calendar(j, schema.label(j), kind)
        is_categorical = schema.is_categorical.copy()
        is_categorical[list(spelled)] = False
        return replace(
            schema,
            is_categorical=is_categorical,
            levels={j: own for j, own in schema.levels.items() if j not in spelled},
            times=dict(sorted(times.items())),
            spelled=frozenset(spelled),
            derived=tuple(derived),
        )
