"""Tables as LightGBM reads them: columns by position, and categories in an array by their codes."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._formats.lightgbm.columns import category_lists, exported_codes
from sklearn_silvic._inputs.column_warnings import warn_of
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.features import Features, read_table
from sklearn_silvic._inputs.learning import learn_schema
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.records import as_records
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.losses import LOSSES, Loss
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic.lightgbm._reporting import LightGBMError, refuse

_SETTINGS_OF_BINS = (
    *("categorical_features", "max_bin", "min_data_in_bin", "subsample_for_bin"),
    *("min_child_samples", "zero_as_missing", "bin_seed"),
)


def plain_name(label: Any) -> str:
    return str(label).replace(" ", "_")


def labels_of(data: Any) -> list[Any] | None:
    if is_pandas_dataframe(data):
        return list(data.columns.tolist())
    labels = getattr(data, "column_names", getattr(data, "columns", None))
    return None if labels is None else list(labels)


@lru_cache(maxsize=16)
def _for_arrays(schema: Schema, holds_numbers: bool) -> Schema:
    coded = {
        j: Levels(exported_codes(own), "plain", is_ordered=own.is_ordered)
        for j, own in schema.levels.items()
        if holds_numbers and schema.origin is None and own.source in ("pandas", "renumbered")
    }
    return replace(schema, names=None, other_labels=None, levels=schema.levels | coded)


def _suited(data: Any, schema: Schema) -> Schema:
    """Return the schema that reads the data. A known column in another place stays an error."""
    if (labels := labels_of(data)) is None:
        if as_records(data) is not None:
            return schema
        array = data if hasattr(data, "dtype") or not schema.levels else as_array(data)
        return _for_arrays(schema, bool(schema.levels) and array.dtype.kind in "biuf")
    if labels == schema.labels or not len(labels) == len(set(labels)) == schema.n_columns:
        return schema
    places = {plain_name(label): j for j, label in enumerate(schema.labels or ())}
    if any(places.get(plain_name(label), j) != j for j, label in enumerate(labels)):
        return schema
    return replace(schema, names=None, other_labels=labels)


def _categories_of(data: Any) -> dict[int, Any]:
    """By the position of each pandas category column."""
    dtypes = data.dtypes if is_pandas_dataframe(data) else ()
    return {j: own.categories for j, own in enumerate(dtypes) if own.name == "category"}


def _with_columns(frame: Any, columns: dict[int, Any]) -> Any:
    frame = frame.copy(deep=False) if columns else frame
    for j, column in columns.items():
        frame.isetitem(j, column)
    return frame


def with_categories_of(reference: Any, data: Any) -> Any:
    """Give a frame's category columns the codes that they have in another frame."""
    own = _categories_of(data)
    changed = {
        j: data.iloc[:, j].cat.set_categories(listed)
        for j, listed in _categories_of(reference).items()
        if j in own and not listed.equals(own[j])
    }
    return _with_columns(data, changed)


def _as_trained(data: Any, schema: Schema) -> Any:
    """A model that was trained on an array has no lists of categories, and so takes codes."""
    may_be_of_array = schema.labels is None or schema.origin is not None
    if not may_be_of_array or not (found := _categories_of(data)) or category_lists(schema):
        return data
    if schema.labels is not None:
        raise LightGBMError(
            "The data has category columns, but the model was trained without any. Convert them "
            "to the numbers that it was trained on: their values, or their cat.codes."
        )
    return _with_columns(data, {j: data.iloc[:, j].cat.codes.replace(-1, np.nan) for j in found})


def refuse_files(data: Any) -> None:
    refuse(["data in a file"] if isinstance(data, str) or hasattr(data, "__fspath__") else [])


def read_like(data: Any, schema: Schema) -> _core.Table:
    refuse_files(data)
    return read_table(_as_trained(data, schema), _suited(data, schema))


def _with_whole_lists(schema: Schema, data: Any) -> Schema:
    """Keep even a long list of a frame's categories, since their codes may come back later."""
    whole = {
        j: Levels(own.values, "pandas", data.dtypes.iloc[j].categories.tolist())
        for j, own in schema.levels.items()
        if own.source == "renumbered" and {*own.values} <= {*data.dtypes.iloc[j].categories}
    }
    return replace(schema, levels=schema.levels | whole) if whole else schema


class Source:
    """A Dataset's table, with what has been worked out from it. Its subsets share it."""

    def __init__(self, data: Any) -> None:
        refuse_files(data)
        if isinstance(data, list) and data and all(np.ndim(own) == 2 for own in data[:1]):
            data = np.vstack(data)
        if is_pandas_dataframe(data):  # so that a column which is added later is no feature
            data = data.copy(deep=False)
        features = Features(data, "data", None)
        self.data, self.labels = data, features.labels
        self.n_rows, self.n_columns = features.n_rows, features.n_columns
        if 0 in (shape := (self.n_rows, self.n_columns)):
            raise ValueError(f"The data is empty: its shape is {shape}.")
        self._learnt: tuple[list[Any], Schema | None, Bins] | None = None
        self._read: tuple[Schema, _core.Table] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_learnt": None, "_read": None}

    def table(self, schema: Schema) -> _core.Table:
        if (read := self._read) is None or read[0] is not schema:
            read = self._read = schema, read_like(self.data, schema)
        return read[1]

    def _learn_schema(self, settings: Settings, earlier: Schema | None) -> Schema:
        data = self.data if earlier is None else _as_trained(self.data, earlier)
        suited = earlier and _suited(data, earlier)
        if earlier and suited and any(suited.levels[j] is not v for j, v in earlier.levels.items()):
            return earlier  # codes cannot name new levels
        features, rows = Features(data, "data", suited), np.arange(self.n_rows, dtype=np.uint32)
        schema, problems = learn_schema(features, rows, settings, earlier)
        warn_of(problems, "the data")
        schema = _with_whole_lists(schema, data)
        self._read = schema, features.table(schema, warns=False)
        return schema

    def _for_bins(self, settings: Settings) -> tuple[Settings, list[Any]]:
        """Also return all in them that decides the bins."""
        # Dropping the columns that could never fill a leaf saves much only on sparse data.
        if not sparse.issparse(self.data):
            settings = settings.replace(min_child_samples=0)
        return settings, [getattr(settings, name) for name in _SETTINGS_OF_BINS]

    def bins_alike(self, first: Settings, second: Settings) -> bool:
        return self._for_bins(first)[1] == self._for_bins(second)[1]

    def bins(self, settings: Settings, earlier: Schema | None) -> Bins:
        """Of all rows. `earlier` is the schema of a model that the fit continues."""
        settings, key = self._for_bins(settings)
        learnt = self._learnt
        if learnt and learnt[0] == key and earlier in (learnt[1], learnt[2].problem.schema):
            return learnt[2]
        schema = self._learn_schema(settings, earlier)
        rows = Sample.of_weighted_rows(self.data, np.zeros(self.n_rows))
        problem = Problem(schema, None, Loss(LOSSES["squared_error"]), rows, self.table(schema), {})
        bins = Bins.learn(settings, problem)
        self._learnt = key, earlier, bins
        return bins
