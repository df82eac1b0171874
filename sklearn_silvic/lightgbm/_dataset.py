"""LightGBM's Dataset: a table, and the fields that have an entry for each row or query."""

import pickle
from copy import deepcopy
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic import _core
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.frames import take_rows
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.targets import read_numbers
from sklearn_silvic._settings.aliases import MAIN_NAMES
from sklearn_silvic._types import Rows
from sklearn_silvic.lightgbm._parameters import main_values, merged
from sklearn_silvic.lightgbm._reporting import LightGBMError, as_lightgbm_errors, refuse
from sklearn_silvic.lightgbm._tables import Source, plain_name, with_categories_of

# With the type in which LightGBM returns each. Training reads the values as they were given.
_FIELDS = {"label": np.float32, "weight": np.float32, "init_score": np.float64, "group": np.int32}
_OF_BINS = (
    *("max_bin", "min_data_in_bin", "bin_construct_sample_cnt", "zero_as_missing"),
    *("categorical_feature", "data_random_seed", "data_seed", "linear_tree", "feature_pre_filter"),
    *("use_missing", "max_bin_by_feature", "forcedbins_filename", "ignore_column"),
)


def of_bins(params: dict[str, Any] | None) -> dict[str, Any]:
    return {key: own for key, own in (params or {}).items() if MAIN_NAMES.get(key, key) in _OF_BINS}


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _read_field(name: str, values: Any, n_rows: int) -> NDArray[Any] | None:
    if values is None:
        return None
    array = as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if name == "group":
        sizes = read_numbers(array, name, array.size)
        if sizes.sum() != n_rows or (sizes < 0).any() or (sizes % 1).any():
            raise ValueError(f"group must list the sizes of the queries, which add up to {n_rows}.")
        return sizes.astype(np.intp)
    if name == "init_score" and array.ndim == 1 and len(array) > n_rows and not len(array) % n_rows:
        array = array.reshape(-1, n_rows).T  # one class after another
    numbers = read_numbers(array, name, n_rows, allow_2d=name == "init_score").copy()
    return None if name == "weight" and (numbers == 1).all() else numbers


class Dataset:
    """Rows to train or to validate on. They are binned at their first use, and only then.

    It refers to `data` without copying it. To change that while the Dataset is in use, call
    `construct` first.

    Parameters
    ----------
    data : array, sparse matrix, data frame or Arrow table
        The features. A list of arrays is stacked.
    label : array-like, default=None
        The targets. Classes are numbered from 0.
    reference : Dataset, default=None
        The training rows, if these are for validation. It may be left out.
    weight : array-like, default=None
        A factor on each row's loss.
    group : array-like, default=None
        For ranking: the number of rows of each query in turn.
    init_score : array-like, default=None
        Offsets to the raw scores.
    feature_name : list of str or "auto", default="auto"
        "auto" takes a frame's own.
    categorical_feature : list of str or int, or "auto", default="auto"
        "auto" takes a frame's unordered categories.
    params : dict, default=None
        LightGBM's parameters for binning. Those that are given to `train` overrule them.
    free_raw_data : bool, default=True
        Whether `data` becomes None once the Dataset is constructed. It frees no memory.
    position : None
        Not supported.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        refuse([] if position is None else ["position"])
        self.data, self.reference, self.free_raw_data = data, reference, free_raw_data
        self.label, self.weight, self.group, self.init_score = label, weight, group, init_score
        self.feature_name, self.categorical_feature = feature_name, categorical_feature
        self.params = deepcopy(params)
        self.used_indices: list[int] | None = None
        self.version = 0  # goes up whenever a field changes
        self._source: Source | None = None
        self._fields: dict[str, Any] = {}
        # What copies share, so that a tuner's trials bin nothing anew.
        self._shared: dict[str, Any] = {}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | {"_fields": dict(self._fields)}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shared": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_source" in state:
            vars(self).update(state)
        else:  # LightGBM's own, which can be pickled only before it is constructed
            given: Any = {name: state.get(name) for name in signature(Dataset).parameters}
            Dataset.__init__(self, **given)
            self.used_indices = state.get("used_indices")

    def _constructed(self) -> Source:
        if self._source is None:
            raise LightGBMError("Call construct() on the Dataset first.")
        return self._source

    def _inherit(self, whole: "Dataset") -> tuple[Source, Rows, dict[str, Any]]:
        """Return a subset's source, its rows in that, and its fields."""
        chosen = np.asarray(self.used_indices, np.intp)
        if len(chosen) == 0 or chosen[0] < 0 or chosen[-1] >= whole.num_data():
            raise ValueError(f"A subset needs rows from 0 to {whole.num_data() - 1}.")
        fields = {name: own for name, own in whole._fields.items() if own is not None}
        parts = {name: own[chosen] for name, own in fields.items() if name != "group"}
        if "group" in fields:
            queries = np.searchsorted(np.cumsum(fields["group"]), chosen, side="right")
            parts["group"] = np.unique(queries, return_counts=True)[1]
        return whole._constructed(), whole._rows[chosen], parts

    def _read_data(self, *, copies: bool) -> tuple[Source, Rows, dict[str, Any]]:
        source = self._shared.get("source")
        if source is None or self._shared["data"] is not self.data:
            reference = self.reference and self.reference._constructed().data
            # Any other copy of a frame may go on viewing an array's memory.
            data = pickle.loads(pickle.dumps(self.data)) if copies else self.data
            source = Source(with_categories_of(reference, data))
            self._shared.update(source=source, data=data)
        return source, np.arange(source.n_rows, dtype=np.uint32), {}

    def construct(self) -> Self:
        """Check the data and the fields, and copy them unless the Dataset is in use already."""
        return self._construct(copies=True)

    @as_lightgbm_errors()
    def _construct(self, *, copies: bool = False) -> Self:
        if self._source is not None:
            return self
        if not isinstance(self.reference, Dataset | None):
            raise TypeError(f"reference must be a Dataset, not {type(self.reference).__name__}.")
        whole = self.reference and self.reference._construct(copies=copies)
        is_subset = whole is not None and self.used_indices is not None
        source, rows, fields = (
            self._inherit(whole) if whole and is_subset else self._read_data(copies=copies)
        )
        given = {name: getattr(self, name) for name in _FIELDS}
        fields |= {name: own for name, own in given.items() if own is not None}
        fields = {name: _read_field(name, fields.get(name), len(rows)) for name in _FIELDS}
        if whole is not None:
            self.categorical_feature = whole.categorical_feature
            self.params = merged(self.params or {}, whole.get_params())
            self._names: list[str] | None = whole._names
        if whole is None or not _is_auto(self.feature_name):
            self._name_columns(self.feature_name, source)
        self._source, self._rows = source, rows
        for name, values in fields.items():
            self._keep(name, values)
        self.feature_name = self.get_feature_name()
        self.data = None if self.free_raw_data else self.data
        return self

    def _name_columns(self, names: Any, source: Source) -> None:
        self._names = None if names is None or _is_auto(names) else list(map(str, names))
        if self._names is not None and len(self._names) != source.n_columns:
            raise ValueError(
                f"feature_name has {len(self._names)} names for {source.n_columns} columns."
            )

    def _keep(self, name: str, values: Any) -> None:
        self._fields[name] = values
        setattr(self, name, None if values is None else values.astype(_FIELDS[name]))

    def _categorical(self, params: dict[str, Any]) -> str | list[int]:
        """Return the value of Silvic's `categorical_features`."""
        chosen = self.categorical_feature
        if _is_auto(chosen):
            chosen = main_values(params).get("categorical_feature", "auto")
        if _is_auto(chosen):
            return "from_dtype"
        places = {name: j for j, name in enumerate(self.get_feature_name())}
        items = [] if chosen is None else [chosen] if isinstance(chosen, str) else list(chosen)
        if len(items) == len(places) and all(isinstance(own, bool | np.bool_) for own in items):
            return [j for j, is_chosen in enumerate(items) if is_chosen]
        for item in items:
            if not isinstance(item, Integral) and plain_name(item) not in places:
                raise LightGBMError(f"categorical_feature has {item!r}, which names no column.")
        return sorted({int(j) if isinstance(j, Integral) else places[plain_name(j)] for j in items})

    def _binned(self, bins: Bins, sample: Sample, n_threads: int) -> _core.Dataset | None:
        """Return some of the rows in the bins of a Source. The last answer is kept."""
        binned: _core.Dataset | None
        known, rows, binned = self._shared.get("binned", (None, None, None))
        if known is not bins.data or not np.array_equal(rows, sample.rows):
            binned = bins.of_rows(sample, self._constructed().table(bins.problem.schema), n_threads)
            self._shared["binned"] = bins.data, sample.rows, binned
        return binned

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> "Dataset":
        """Return a Dataset that has this one as its reference."""
        fields = weight, group, init_score
        return Dataset(
            data, label, self, *fields, "auto", "auto", params, self.free_raw_data, position
        )

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> "Dataset":
        """Return these rows, in ascending order and in the same bins."""
        part = self.create_valid(None, params=self.params if params is None else params)
        part.categorical_feature = self.categorical_feature
        part.used_indices = np.sort(np.fromiter(used_indices, np.intp)).tolist()
        return part

    def set_field(self, field_name: str, data: Any) -> Self:
        """Replace "label", "weight", "init_score" or "group". None removes it."""
        refuse([] if field_name in _FIELDS else [f"the field {field_name!r}"])
        with as_lightgbm_errors():
            self._keep(field_name, _read_field(field_name, data, self.num_data()))
        self.version += 1
        return self

    def get_field(self, field_name: str) -> Any:
        """Return a field. For "group", that is where each query starts, and then their end."""
        self._constructed()
        if (values := self._fields.get(field_name)) is None:
            return None
        return (np.append(0, values).cumsum() if field_name == "group" else values).astype(
            _FIELDS[field_name]
        )

    def _set(self, name: str, values: Any) -> Self:
        if self._source is not None:
            return self.set_field(name, values)
        setattr(self, name, values)
        return self

    def _get(self, name: str) -> Any:
        is_inherited = self.used_indices is not None and getattr(self, name) is None
        return getattr(self.construct() if is_inherited else self, name)

    def set_label(self, label: Any) -> Self:
        """Replace the targets."""
        return self._set("label", label)

    def set_weight(self, weight: Any) -> Self:
        """Replace the weights."""
        return self._set("weight", weight)

    def set_init_score(self, init_score: Any) -> Self:
        """Replace the offsets."""
        return self._set("init_score", init_score)

    def set_group(self, group: Any) -> Self:
        """Replace the sizes of the queries."""
        return self._set("group", group)

    def get_label(self) -> Any:
        """Return the targets."""
        return self._get("label")

    def get_weight(self) -> Any:
        """Return the weights, or None if all are 1."""
        return self._get("weight")

    def get_init_score(self) -> Any:
        """Return the offsets, or None."""
        return self._get("init_score")

    def get_group(self) -> Any:
        """Return the sizes of the queries, or None."""
        return self._get("group")

    def set_feature_name(self, feature_name: Any) -> Self:
        """Rename the columns. "auto" leaves them as they are."""
        if not _is_auto(feature_name):
            if self._source is not None:
                self._name_columns(feature_name, self._source)
            self.feature_name = feature_name
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> Self:
        """Choose the categorical columns. "auto" leaves them as they are."""
        if not _is_auto(categorical_feature):
            self.categorical_feature = categorical_feature
        return self

    def set_reference(self, reference: "Dataset") -> Self:
        """Name the training rows. Validation rows get the bins of whichever fit uses them."""
        if self.used_indices is None:
            self.reference = reference
        return self

    def get_feature_name(self) -> list[str]:
        """Return the columns' names, with underscores for spaces."""
        source = self._constructed()
        names = self._names or source.labels or [f"Column_{j}" for j in range(source.n_columns)]
        return list(map(plain_name, names))

    def get_data(self) -> Any:
        """Return the table of these rows. It needs `free_raw_data=False`."""
        data = self._constructed().data
        if self.free_raw_data:
            raise LightGBMError("get_data needs a Dataset with free_raw_data=False.")
        if self.data is None:
            rows = self._rows.astype(np.intp)
            self.data = data.tocsr()[rows] if sparse.issparse(data) else take_rows(data, rows)
        return self.data

    def get_params(self) -> dict[str, Any]:
        """Return the parameters that concern the bins."""
        return of_bins(self.params)

    def num_data(self) -> int:
        """Return the number of rows."""
        self._constructed()
        return len(self._rows)

    def num_feature(self) -> int:
        """Return the number of columns."""
        return int(self._constructed().n_columns)
