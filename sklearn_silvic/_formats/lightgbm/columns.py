"""How model.txt describes the columns: to LightGBM, and in our own line."""

import re
import sys
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._formats.lightgbm.values import decode, encode
from sklearn_silvic._inputs.constraints import monotone_directions
from sklearn_silvic._inputs.derived.kinds import from_stored, to_stored
from sklearn_silvic._inputs.levels import MOST_LISTED, Levels
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._types import Floats
from sklearn_silvic._warnings import warn

# Integer levels up to this one are exported as themselves. Larger ones would bloat the file, since
# a split stores a bit for every integer up to its largest level.
_MAX_LEVEL_VALUE = 65_535
# treelite would take the importance of a feature with such a name for a line of the last tree.
_TREE_KEY = re.compile(
    r"Tree|num_(leaves|cat|features)|split_(feature|gain)|threshold|decision_type"
    r"|(leaf|internal)_(value|weight|count)|cat_(boundaries|threshold)|is_linear|shrinkage"
    r"|(left|right)_child|leaf_(const|features|coeff)"
)


def _exports_by_value(levels: Levels) -> bool:
    return levels.source == "plain" and all(
        isinstance(value, int) and 0 <= value <= _MAX_LEVEL_VALUE for value in levels.values
    )


def exported_levels(levels: Levels) -> list[Any]:
    """Return them in the order of their codes in the file."""
    return (
        sorted(levels.values) if _exports_by_value(levels) else list(levels.listed or levels.values)
    )


def exported_codes(levels: Levels) -> list[int]:
    if _exports_by_value(levels):
        return [int(value) for value in levels.values]
    codes = {value: code for code, value in enumerate(exported_levels(levels))}
    return [codes[value] for value in levels.values]


def _recodings(schema: Schema) -> dict[int, dict[int, int]]:
    """From the model's codes to the file's, for the columns where they differ."""
    codes = {j: dict(enumerate(exported_codes(own))) for j, own in schema.levels.items()}
    return {j: own for j, own in codes.items() if list(own) != list(own.values())}


def exported_trees(model: FittedModel) -> _core.Ensemble:
    return model.trees.recoded(_recodings(model.schema))


def exported_features(model: FittedModel, X: Any) -> Any:
    """Return what the file's trees read, as float64. It is sparse if X is, or if it has words."""
    (table, rows), schema = model.read(X), model.schema
    lookups = (
        {} if schema.origin else {j: [*exported_codes(v), np.nan] for j, v in schema.levels.items()}
    )

    def column(j: int) -> Floats:
        values = table.column(j, rows)
        return np.take(lookups[j], np.fmax(values, -1).astype(np.intp)) if j in lookups else values

    if not table.is_sparse:
        return np.column_stack(list(map(column, range(schema.n_features))))
    matrix = sparse.csr_matrix(table.nonzero(), (len(rows), schema.n_features))
    kept = np.setdiff1d(np.arange(schema.n_features), list(lookups))
    parts = [matrix[:, kept], *(sparse.csr_matrix(column(j)[:, None]) for j in lookups)]
    return sparse.hstack(parts, "csr")[:, np.argsort([*kept, *lookups])].sorted_indices()


def _safe_names(names: list[str]) -> list[str]:
    """Replace what would break the header or LightGBM's JSON dump, and keep the names distinct."""
    safe: dict[str, None] = {}
    for position, name in enumerate(names):
        name = re.sub(r'[\s\x00-\x1f\ud800-\udfff",:=\[\]{}\\]', "_", name) or "_"
        while name in safe or _TREE_KEY.fullmatch(name):
            name += f"_{position}"
        safe[name] = None
    return list(safe)


def header_lines(model: FittedModel) -> dict[str, str]:
    schema = model.schema
    if schema.origin is not None:
        return schema.origin["header"]
    infos = ["none"] * schema.n_features
    for index, ends in model.trees.threshold_ranges().items():
        low, high = np.clip(ends, -sys.float_info.max, sys.float_info.max).tolist()
        infos[index] = f"[{low!r}:{high!r}]"
    for index, levels in schema.levels.items():
        if not levels.is_ordered:
            infos[index] = ":".join(map(str, [-1, *sorted(exported_codes(levels))]))
    lines = {"feature_names": " ".join(_safe_names(schema.feature_titles()))}
    if any(directions := monotone_directions(model.settings.monotone_constraints, schema)):
        lines["monotone_constraints"] = " ".join(map(str, directions))
    return lines | {"feature_infos": " ".join(infos)}


def _is_json(levels: Levels) -> bool:
    return all(isinstance(value, str | int | float) for value in exported_levels(levels))


def category_lists(schema: Schema) -> list[list[Any]]:
    """Return LightGBM's list of levels for each column that it needs as a pandas category."""
    if schema.origin is not None:
        return schema.origin["category_lists"]
    return [
        exported_levels(own) if _is_json(own) else list(map(str, exported_levels(own)))
        for _, own in sorted(schema.levels.items())
        if not _exports_by_value(own)
    ]


def warn_of_conversions(schema: Schema) -> None:
    if schema.origin is not None:
        return
    if schema.derived or schema.spelled:
        warn(
            "To predict with this model, LightGBM needs the matrix that to_features(X) returns. "
            "sklearn_silvic.load_model needs no such step."
        )
        return
    titles, needs = list(map(repr, schema.titles())), []
    coded = {j: own for j, own in sorted(schema.levels.items()) if not _exports_by_value(own)}
    if others := [
        titles[j] + ("" if _is_json(own) else " (as text)")
        for j, own in coded.items()
        if own.source not in ("pandas", "renumbered") or not _is_json(own)
    ]:
        needs.append(
            f"a pandas frame in which these columns have the category dtype: {', '.join(others)}"
        )
    if schema.times:
        columns = ", ".join(titles[j] for j in schema.times)
        needs.append(f"these columns in seconds, which for dates count from 1970 in UTC: {columns}")
    if renumbered := [titles[j] for j, own in coded.items() if own.source == "renumbered"]:
        needs.append(
            f"a frame, or else the codes of categories_, for {', '.join(renumbered)}. Those codes "
            f"differ from the frame's own, since above {MOST_LISTED:,} levels the rare ones are "
            "left out"
        )
    if needs:
        warn(
            f"To predict with this model, LightGBM needs {'. It also needs '.join(needs)}. "
            "Or give it to_features(X). sklearn_silvic.load_model needs no such change."
        )


def least_format(schema: Schema) -> int:
    """Return the oldest format that can hold it, so that as many releases as possible read it."""
    if schema.derived or schema.spelled:
        return 3
    is_new = (
        own.is_ordered or own.source == "renumbered" or exported_levels(own) != own.values
        for own in schema.levels.values()
    )
    return 2 if schema.times or any(is_new) else 1


def write_schema(schema: Schema) -> dict[str, Any]:
    """Return the entries for our own line."""
    levels = schema.levels.items()
    record = {
        "names": encode(schema.names),
        "levels": [[j, own.source, encode(own.values)] for j, own in levels],
        "listed": [[j, encode(own.listed)] for j, own in levels if own.listed],
        "ordered": [j for j, own in levels if own.is_ordered],
        "times": list(schema.times.items()),
    }
    if schema.derived or schema.spelled:
        record |= {
            "derived": encode(list(to_stored(schema.derived))),
            "spelled": sorted(schema.spelled),
        }
    try:
        record["labels"] = encode(schema.other_labels)
    except TypeError:
        record["labels"] = list(map(str, schema.other_labels or ()))
    return record


def read_schema(record: dict[str, Any], trees: _core.Ensemble) -> tuple[Schema, _core.Ensemble]:
    """Also return the trees with the model's codes in place of the file's."""
    derived = from_stored(decode(record.get("derived", [])))
    n_columns = trees.n_features - sum(len(own.features()) for own in derived)
    if (names := record["names"]) is not None:
        if len(names) != n_columns or not all(isinstance(name, str) for name in names):
            raise ValueError("the names don't match the features")
        names = np.array(list(names), dtype=object)
    levels, is_categorical = {}, np.zeros(n_columns, bool)
    listed = dict(decode(record.get("listed", [])))
    for j, source, values in record["levels"]:
        if type(j) is not int or not 0 <= j < n_columns:
            raise ValueError("there are levels for a feature that doesn't exist")
        is_ordered = j in record.get("ordered", ())
        levels[j] = Levels(decode(values), source, listed.get(j), is_ordered=is_ordered)
        is_categorical[j] = not is_ordered
    times, labels = dict(record.get("times", ())), decode(record.get("labels"))
    spelled = frozenset(record.get("spelled", ()))
    schema = Schema(names, is_categorical, levels, None, times, labels, derived, None, spelled)
    back = {j: {new: old for old, new in own.items()} for j, own in _recodings(schema).items()}
    return schema, trees.recoded(back)
