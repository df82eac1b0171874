"""Monotone and interaction constraints, turned into column positions."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any


def _positions(estimator: Any, parameter: str, items: Collection[Any]) -> list[int]:
    by_name = {name: j for j, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    n_columns = estimator.n_features_in_
    found = [by_name.get(item) if isinstance(item, str) else item for item in items]
    for item, j in zip(items, found, strict=True):
        if isinstance(j, bool) or not isinstance(j, Integral) or not 0 <= int(j) < n_columns:
            raise ValueError(
                f"{parameter} contains {item!r}, which is neither a column name of X nor a "
                f"position from 0 to {n_columns - 1}."
            )
    return [int(j) for j in found if j is not None]


def monotone_directions(estimator: Any) -> list[int]:
    """Return -1, 0 or 1 for each column, or nothing if there are no constraints."""
    if (given := estimator.monotone_constraints) is None:
        return []
    n_columns = estimator.n_features_in_
    if hasattr(given, "keys"):  # a pandas Series too
        given = dict(given)
    if isinstance(given, Mapping):
        columns = _positions(estimator, "monotone_constraints", given)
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
        if direction and estimator.is_categorical_[j]:
            label = getattr(estimator, "feature_names_in_", range(n_columns))[j]
            raise ValueError(
                f"monotone_constraints applies to column {label!r}, which is categorical. Convert "
                "its levels to numbers in their order."
            )
    return [int(direction) for direction in given]


def interaction_groups(estimator: Any) -> list[list[int]]:
    groups = estimator.interaction_constraints
    if groups is None:
        return []
    for group in groups:
        if isinstance(group, str) or not isinstance(group, Collection) or len(group) == 0:
            raise ValueError(
                f"interaction_constraints must hold non-empty lists of columns, not {group!r}."
            )
    return [sorted(set(_positions(estimator, "interaction_constraints", g))) for g in groups]
