"""The schema that a fit learns from its training rows, or extends in a warm start."""

from dataclasses import replace

import numpy as np

from sklearn_silvic._inputs import column_warnings
from sklearn_silvic._inputs.constraints import find_offset_column, named_columns
from sklearn_silvic._inputs.derived.choice import Chooser
from sklearn_silvic._inputs.features import Features
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic._types import Rows


def _without_levels(features: Features, settings: Settings) -> Schema:
    found = features.find_types(settings)
    indices = sorted({*np.flatnonzero(found.is_categorical).tolist(), *found.ordered})
    levels = {j: Levels([], "plain", is_ordered=not found.is_categorical[j]) for j in indices}
    times = {j: kind for j, kind in sorted(found.times.items()) if j not in levels}
    other_labels = features.labels if features.names is None else None
    return Schema(features.names, found.is_categorical, levels, None, times, other_labels)


def _with_offset_column(schema: Schema, settings: Settings) -> Schema:
    j = find_offset_column(settings, schema)
    if j is not None and (j in schema.levels or j in schema.times):
        held = schema.times.get(j, "categories")
        raise ValueError(f"offset_column {schema.label(j)!r} must hold numbers, not {held}.")
    return replace(schema, offset_column=j)


def learn_schema(
    features: Features, rows: Rows, settings: Settings, earlier: Schema | None
) -> tuple[Schema, list[str]]:
    """Also return what is wrong with any columns. A warm start derives no further features."""
    schema, min_rows = earlier or _without_levels(features, settings), settings.min_level_rows
    if earlier and find_offset_column(settings, schema) != schema.offset_column:
        raise ValueError("warm_start=True cannot continue a model with another offset_column.")
    named = named_columns("categorical_features", settings, schema.names, schema.n_columns)
    levels = dict(features.place_levels(schema))
    # A model from LightGBM must keep its codes, so its ordered categories can't take new levels.
    keeps_codes = schema.unplaced_levels is not None
    indices = [j for j, own in levels.items() if not (keeps_codes and own.is_ordered)]
    counted = dict(zip(indices, features.count_values(indices, rows, min_rows), strict=True))
    chooser = Chooser(features, rows, settings)
    if earlier is None:
        schema = _with_offset_column(chooser.extended(schema, counted, named), settings)
        levels = dict(schema.levels)
    problems: list[str | None] = [*chooser.problems]
    for j, seen in counted.items():
        if j not in levels:
            continue
        if levels[j].is_ordered:
            levels[j] = levels[j].with_ordered(seen)
        elif (
            j in schema.texts
        ):  # whose rare values stay out of the model, whatever the column's type
            unlisted = replace(seen, source="plain", categories=None)
            levels[j] = levels[j].with_frequent(unlisted, min_rows)
        else:
            levels[j] = levels[j].with_frequent(seen, min_rows)
            if j not in schema.read_further:
                problems.append(column_warnings.describe_loss(seen, min_rows, is_named=j in named))
    return schema.with_levels(levels), list(filter(None, problems))
