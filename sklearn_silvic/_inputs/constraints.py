"""The parameters that name columns, turned into column positions."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._warnings import warn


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


def _is_mask(items: Collection[Any]) -> bool:
    return all(isinstance(item, bool | np.bool_) for item in items)


def categorical_mask(choice: Any, names: Any, n_columns: int) -> NDArray[np.bool_]:
    """Mark the columns that `categorical_features` names."""
    mask = np.zeros(n_columns, dtype=bool)
    items = [] if choice is None or isinstance(choice, str) else list(choice)
    if not items or not _is_mask(items):
        mask[find_columns("categorical_features", items, names, n_columns)] = True
        return mask
    if len(items) != n_columns:
        raise ValueError(
            f"categorical_features is a mask of length {len(items)}, but X has {n_columns} columns."
        )
    return np.array(items)


def warn_of_positions_that_are_labels(settings: Settings, schema: Schema) -> None:
    labels = schema.other_labels or []
    places: dict[Any, int] = {label: j for j, label in enumerate(labels) if isinstance(label, Real)}
    choice, directions = settings.categorical_features, settings.monotone_constraints
    groups = interaction_groups(settings.interaction_constraints, schema)
    for parameter, items in {
        "categorical_features": [] if choice is None or _is_mask(choice) else choice,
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


def monotone_directions(given: Any, schema: Schema) -> list[int]:
    """Return -1, 0 or 1 for each feature, or nothing if there are no constraints."""
    if given is None:
        return []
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
    for j, direction in enumerate(given):
        if not isinstance(direction, Real) or float(direction) not in (-1, 0, 1):
            raise ValueError(f"monotone_constraints may hold -1, 0 and 1, not {direction!r}.")
        if direction and schema.is_categorical[j]:
            raise ValueError(
                f"monotone_constraints applies to column {schema.label(j)!r}, which is "
                "categorical. Make it an ordered category, or convert its levels to numbers."
            )
    return [int(direction) for direction in given] + [0] * len(schema.pairs)


def interaction_groups(groups: Any, schema: Schema) -> list[list[int]]:
    if groups is None:
        return []
    for group in groups:
        if isinstance(group, str) or not isinstance(group, Collection) or len(group) == 0:
            raise ValueError(
                f"interaction_constraints must hold non-empty lists of columns, not {group!r}."
            )
    known = schema.names, schema.n_columns
    found = [sorted(set(find_columns("interaction_constraints", own, *known))) for own in groups]
    pairs = list(enumerate(schema.pairs, schema.n_columns))
    return [own + [k for k, (a, _, b) in pairs if a in own and b in own] for own in found]
