"""The parameters that name columns, turned into column positions."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from sklearn_silvic._inputs.derived.kinds import LevelStatistics
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import warn

# Sets of more levels than this overfit, and leave the statistics little to add.
_MOST_LEVELS_BESIDE_STATISTICS = 200


def find_columns(parameter: str, items: Collection[Any], names: Any, n_columns: int) -> list[int]:
    by_name = {} if names is None else {name: j for j, name in enumerate(names)}
    found = [by_name.get(item) if isinstance(item, str) else item for item in items]
    for item, j in zip(items, found, strict=True):
        if isinstance(j, bool) or not isinstance(j, Integral) or not 0 <= int(j) < n_columns:
            raise ValueError(
                f"{parameter} contains {item!r}, which is neither a column name of X nor a "
                f"position from 0 to {n_columns - 1}."
            )
    return [int(j) for j in found if j is not None]


def is_mask(items: Collection[Any]) -> bool:
    return all(isinstance(item, bool | np.bool_) for item in items)


def named_columns(parameter: str, settings: Settings, names: Any, n_columns: int) -> set[int]:
    """Return the columns that a parameter lists, by name or position or as a mask."""
    choice = getattr(settings, parameter)
    items = [] if choice is None or isinstance(choice, str) else list(choice)
    if not items or not is_mask(items):
        return set(find_columns(parameter, items, names, n_columns))
    if len(items) != n_columns:
        raise ValueError(
            f"{parameter} is a mask of length {len(items)}, but X has {n_columns} columns."
        )
    return set(np.flatnonzero(items).tolist())


def find_offset_column(settings: Settings, schema: Schema) -> int | None:
    if settings.offset_column is None:
        return None
    (j,) = find_columns("offset_column", [settings.offset_column], schema.names, schema.n_columns)
    return j


def warn_of_positions_that_are_labels(settings: Settings, schema: Schema) -> None:
    labels = schema.other_labels or []
    places: dict[Any, int] = {label: j for j, label in enumerate(labels) if isinstance(label, Real)}
    directions, groups = (
        settings.monotone_constraints,
        _groups(settings.interaction_constraints, schema),
    )
    lists = {name: getattr(settings, name) for name in ("categorical_features", "text_features")}
    for parameter, items in {
        **{name: own for name, own in lists.items() if own is not None and not is_mask(own)},
        "monotone_constraints": dict(directions) if hasattr(directions, "keys") else [],
        "interaction_constraints": [j for group in groups for j in group],
        "offset_column": [settings.offset_column],
    }.items():
        if clashes := [j for j in items if j in range(len(labels)) and places.get(j, j) != j]:
            j = int(clashes[0])
            warn(
                f"{parameter} contains {j}, which is taken as a position and so means the column "
                f"labelled {labels[j]!r}. The column labelled {j} is at position {places[j]}. To "
                "choose columns by name, make the labels text."
            )


def directions_by_column(given: Any, schema: Schema) -> dict[int, int]:
    """Return the columns that have a monotone constraint, each with -1 or 1."""
    if given is None:
        return {}
    n_columns = schema.n_columns
    if hasattr(given, "keys"):  # a pandas Series too
        given = dict(given)
    if isinstance(given, Mapping):
        columns = find_columns("monotone_constraints", given, schema.names, n_columns)
        by_column = dict(zip(columns, given.values(), strict=True))
        if len(by_column) < len(given):
            raise ValueError("monotone_constraints has a column both by name and by position.")
        given = [by_column.get(j, 0) for j in range(n_columns)]
    if len(given) != n_columns:
        raise ValueError(
            f"monotone_constraints has {len(given)} entries, but X has {n_columns} columns."
        )
    for direction in given:
        if not isinstance(direction, Real) or float(direction) not in (-1, 0, 1):
            raise ValueError(f"monotone_constraints may hold -1, 0 and 1, not {direction!r}.")
    return {j: int(direction) for j, direction in enumerate(given) if direction}


def monotone_directions(given: Any, schema: Schema) -> list[int]:
    """Return -1, 0 or 1 for each feature, or nothing if there are no constraints."""
    directions = directions_by_column(given, schema)
    for j in directions:
        if schema.is_categorical[j]:
            raise ValueError(
                f"monotone_constraints applies to column {schema.label(j)!r}, which is "
                "categorical. Make it an ordered category, or convert its levels to numbers."
            )
    return [] if given is None else [directions.get(j, 0) for j in range(schema.n_features)]


def unused_features(settings: Settings, schema: Schema) -> list[int]:
    """Return the features that no tree may split."""
    # A warm start may constrain a column from which features were derived.
    constrained = directions_by_column(settings.monotone_constraints, schema).keys()
    derived = enumerate(schema.derived_features, schema.n_columns)
    unused = [k for k, own in derived if not constrained.isdisjoint(own.columns)]
    for own in schema.derived:
        if isinstance(own, LevelStatistics):
            singles = (j for j, *others in own.sets if not others)
            unused += [
                j for j in singles if len(schema.levels[j].values) > _MOST_LEVELS_BESIDE_STATISTICS
            ]
    return unused if schema.offset_column is None else [*unused, schema.offset_column]


def _groups(groups: Any, schema: Schema) -> list[list[int]]:
    if groups is None:
        return []
    for group in groups:
        if isinstance(group, str) or not isinstance(group, Collection) or len(group) == 0:
            raise ValueError(
                f"interaction_constraints must hold non-empty lists of columns, not {group!r}."
            )
    known = schema.names, schema.n_columns
    return [sorted(set(find_columns("interaction_constraints", own, *known))) for own in groups]


def interaction_groups(groups: Any, schema: Schema) -> list[list[int]]:
    """A derived feature is in each group that has all its columns."""
    derived = list(enumerate(schema.derived_features, schema.n_columns))
    return [
        [*sorted(group), *(k for k, own in derived if group.issuperset(own.columns))]
        for group in map(set, _groups(groups, schema))
    ]
