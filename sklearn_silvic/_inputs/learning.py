"""The schema that a fit learns from its training rows, or extends in a warm start."""

from dataclasses import replace

import numpy as np

from sklearn_silvic._inputs import doubts
from sklearn_silvic._inputs.constraints import find_columns
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Origin, Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Rows


def _without_levels(features: Features, settings: Settings) -> Schema:
    found = features.survey(settings.categorical_features, settings.orders_categories)
    indices = sorted({*np.flatnonzero(found.is_categorical).tolist(), *found.ordered})
    levels = {j: Levels([], "plain", is_ordered=not found.is_categorical[j]) for j in indices}
    times = {j: kind for j, kind in sorted(found.times.items()) if j not in levels}
    other_labels = features.labels if features.names is None else None
    schema = Schema(features.names, found.is_categorical, levels, None, times, other_labels)
    j = _find_offset_column(settings, schema)
    if j is not None and (j in levels or j in times):
        held = times.get(j, "categories")
        raise ValueError(f"offset_column {schema.label(j)!r} must hold numbers, not {held}.")
    return replace(schema, offset_column=j)


def _find_offset_column(settings: Settings, schema: Schema) -> int | None:
    if settings.offset_column is None:
        return None
    (j,) = find_columns("offset_column", [settings.offset_column], schema.names, schema.n_columns)
    return j


def _with_levels(schema: Schema, levels: dict[int, Levels]) -> Schema:
    if schema.origin is None or not levels:
        return replace(schema, levels=levels or schema.levels)
    origin = Origin(**schema.origin)
    origin["category_lists"] = [own.values for own in levels.values()]
    # As after loading the file, each X has to show which columns the lists belong to.
    if any(own.is_ordered for own in levels.values()):
        return replace(schema, origin=origin, levels={})
    plain = {j: Levels(own.values, "pandas") for j, own in levels.items()}
    return replace(schema, origin=origin, levels=plain)


def learn_schema(
    features: Features, rows: Rows, settings: Settings, earlier: Schema | None
) -> tuple[Schema, list[str]]:
    """Also return what is wrong with any columns."""
    schema = earlier or _without_levels(features, settings)
    if _find_offset_column(settings, schema) != schema.offset_column:
        raise ValueError("warm_start=True cannot continue a model with another offset_column.")
    min_rows, is_named = (
        3 if settings.min_data_in_bin == "auto" else int(settings.min_data_in_bin),
        not isinstance(settings.categorical_features, str),
    )
    levels, problems = dict(features.place_levels(schema)), []
    # A model from LightGBM must keep its codes, so its ordered categories can't take new levels.
    indices = [j for j, own in levels.items() if not (schema.origin and own.is_ordered)]
    for j, census in zip(indices, features.take_censuses(indices, rows, min_rows), strict=True):
        if levels[j].is_ordered:
            levels[j] = levels[j].with_ordered(census)
        else:
            levels[j] = levels[j].with_frequent(census, min_rows)
            problems.append(doubts.describe_loss(census, levels[j], min_rows, is_named=is_named))
    return _with_levels(schema, levels), list(filter(None, problems))
