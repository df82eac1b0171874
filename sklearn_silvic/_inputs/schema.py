"""What a model knows of the columns that it was fitted on, and the check of an X against it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, TypedDict, get_args

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._inputs.columns import read_value
from sklearn_silvic._inputs.derived.kinds import (
    Derived,
    Feature,
    Formula,
    Learned,
    Pair,
    Reading,
    Words,
)
from sklearn_silvic._inputs.frames import Frame
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.times import Kind


class Origin(TypedDict):
    """What a model that LightGBM fitted keeps of its file."""

    header: dict[str, str]  # the lines that describe features
    parameters: dict[str, str]
    # The levels of each pandas category column. The file doesn't say which columns those were.
    category_lists: list[list[Any]]


def read_one(kind: Kind, value: Any) -> float:
    """Raise TypeError for a value of another kind."""
    if type(value) is float and kind == "numbers":
        return value
    look, number = read_value(value)
    if look not in (kind, "missing", "gaps"):
        raise TypeError
    return number


@dataclass(frozen=True, eq=False)
class Schema:
    """Dicts are by the column's position."""

    names: NDArray[Any] | None  # if X was a data frame whose column names are strings
    is_categorical: NDArray[np.bool_]
    levels: dict[int, Levels]  # of the categorical and the ordered columns
    origin: Origin | None = None
    times: dict[int, Kind] = field(default_factory=dict)
    other_labels: list[Any] | None = None  # if X was a data frame with labels of another type
    # Each column is the feature of its own number. These give the features after them.
    derived: tuple[Derived, ...] = ()
    offset_column: int | None = None  # is added to the raw scores, and is no feature
    spelled: frozenset[int] = frozenset()  # numbers or dates that were text, so may have strays

    def __post_init__(self) -> None:
        numerical = set(self.times) - set(self.levels)
        if not (
            all(0 <= j < self.n_columns and j in numerical for j in self.times)
            and set(self.times.values()) <= set(get_args(Kind)[1:])
            and (self.other_labels is None or len(set(self.other_labels)) == self.n_columns)
        ):
            raise ValueError("its dates or labels don't match its features")
        are_pairs = [type(own) is Pair for own in self.derived]
        used = {*self.spelled, *(j for own in self.derived_features for j in own.columns)}
        if are_pairs != sorted(are_pairs) or not all(
            type(j) is int and 0 <= j < self.n_columns for j in used
        ):
            raise ValueError("its derived features don't match its columns")
        j = self.offset_column
        if j is not None and (
            j not in range(self.n_columns) or j in self.levels or j in self.times
        ):
            raise ValueError("its offset_column is not among its numerical columns")

    @property
    def n_columns(self) -> int:
        return len(self.is_categorical)

    @property
    def n_features(self) -> int:
        return self.n_columns + len(self.derived_features)

    @cached_property
    def derived_features(self) -> list[Feature]:
        return [feature for own in self.derived for feature in own.features()]

    @property
    def numbered(self) -> Iterator[tuple[Derived, range]]:
        """Each of `derived`, with the numbers of its features."""
        end = self.n_columns
        for own in self.derived:
            yield own, range(end, end := end + len(own.features()))

    @cached_property
    def read_further(self) -> set[int]:
        """The categorical columns from which the model learns even if a level is unknown."""
        return {*self.readings, *self.texts}

    @cached_property
    def texts(self) -> set[int]:
        """The columns of free text."""
        return {own.column for own in self.derived if isinstance(own, Words)}

    @cached_property
    def readings(self) -> dict[int, Kind]:
        """What the texts of some categorical columns spell."""
        return {own.column: own.kind for own in self.derived if isinstance(own, Reading)}

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(own for own in self.derived if isinstance(own, Formula))

    @property
    def unplaced_levels(self) -> list[list[Any]] | None:
        """Of a model that LightGBM fitted: lists of levels whose columns each X has to show."""
        return None if self.origin is None else self.origin["category_lists"]

    def with_levels(self, levels: dict[int, Levels]) -> "Schema":
        if self.origin is None or not levels:
            return replace(self, levels=levels or self.levels)
        origin = Origin(**self.origin)
        origin["category_lists"] = [own.values for own in levels.values()]
        # As after loading the file, each X has to show which columns the lists belong to.
        if any(own.is_ordered for own in levels.values()):
            return replace(self, origin=origin, levels={})
        plain = {j: Levels(own.values, "pandas") for j, own in levels.items()}
        return replace(self, origin=origin, levels=plain)

    def known_as(self, label: Any) -> Any:
        """Return a column's label as the model has it. LightGBM's files hold no spaces in names."""
        return label if self.origin is None else str(label).replace(" ", "_")

    def as_read(self) -> "Schema":
        """Leave out the features that a fit adds only after it has read X."""
        kept = tuple(own for own in self.derived if not isinstance(own, Learned | Formula))
        return replace(self, derived=kept)

    def kind_of(self, feature: int) -> Kind:
        k = feature - self.n_columns
        return self.times.get(feature, "numbers") if k < 0 else self.derived_features[k].kind

    @cached_property
    def labels(self) -> list[Any] | None:
        return self.other_labels if self.names is None else list(self.names)

    def label(self, index: int) -> Any:
        return index if self.labels is None else self.labels[index]

    def titles(self) -> list[str]:
        """Return the names, or LightGBM's for unnamed columns."""
        if self.names is None:
            return [f"Column_{j}" for j in range(self.n_columns)]
        return list(self.names)

    def feature_titles(self) -> list[str]:
        titles = self.titles()
        return titles + [
            own.pattern.format(*(titles[j] for j in own.columns)) for own in self.derived_features
        ]

    @cached_property
    def lookups(self) -> list[tuple[Any, Callable[[Any], float]]]:
        """Each label, with a function that reads the usual values and raises for any other."""
        is_guess = self.unplaced_levels is not None and len(self.unplaced_levels) != len(
            self.levels
        )
        if self.labels is None or is_guess:
            return []
        found = {
            j: partial(own.encode_one, by_value=True) if j in self.readings else own.encode_one
            for j, own in self.levels.items()
        }
        return [
            (label, found.get(j) or partial(read_one, self.kind_of(j)))
            for j, label in enumerate(self.labels)
        ]

    def check(self, X: Any) -> None:
        """Raise unless a frame or a matrix has these columns. Warn if only one side has names."""
        if not isinstance(X, Frame):
            # scikit-learn's check takes longer than predicting a row.
            if self.names is not None or X.shape[1] != self.n_columns:
                self._check_names(X)
            return
        if self.labels == X.labels or self.labels == list(map(self.known_as, X.labels)):
            return
        if (moved := self._find_moved(X.labels)) and (
            self.names is None or not isinstance(X.labels[0], str)
        ):
            raise ValueError(f"X has the columns of fit in another order. {moved}")
        try:
            self._check_names(_with_visible_names(X))
        except ValueError as error:
            raise ValueError(f"{error} {moved or self._find_changed(X.labels)}".strip()) from None

    def _check_names(self, X: Any) -> None:
        stand_in = Silvic()
        stand_in.n_features_in_, stand_in.feature_names_in_ = self.n_columns, self.names
        validate_data(stand_in, X, reset=False, skip_check_array=True)

    def _find_moved(self, labels: list[Any]) -> str:
        """Labels are compared as text, which is what they become in a file."""
        now, then = (list(map(str, own)) for own in (labels, self.labels or ()))
        if now != then and sorted(now) == sorted(then):
            j = next(j for j, own in enumerate(now) if own != then[j])
            return f"Column {labels[j]!r} comes before {self.label(j)!r}, and came after it in fit."
        return ""

    def _find_changed(self, labels: list[Any]) -> str:
        """scikit-learn lists them itself if they are text."""
        if self.names is not None or self.other_labels is None:
            return ""
        now, then = set(labels), set(self.other_labels)
        absent = [label for label in self.other_labels if label not in now]
        return (
            f"It lacks {absent[:10]}, and adds {[own for own in labels if own not in then][:10]}."
        )


class Silvic(BaseEstimator):  # type: ignore[misc]
    """Stands in for an estimator, which `validate_data` needs. Its messages name this class."""


def _with_visible_names(X: Frame) -> Any:
    """Before 1.9, scikit-learn reads names through `__dataframe__`, which polars 2 lacks."""
    frame = nw.from_native(X.native, eager_only=True)  # which refuses a label that is repeated
    if frame.implementation.is_pandas() or SKLEARN >= (1, 9):
        return X.native
    header = SimpleNamespace(column_names=lambda: X.labels)
    return SimpleNamespace(shape=frame.shape, __dataframe__=lambda: header)


def read_names(X: Frame) -> NDArray[Any] | None:
    if isinstance(X.native, list | tuple):
        return np.array(X.labels, object) if all(type(own) is str for own in X.labels) else None
    stand_in = Silvic()
    validate_data(stand_in, _with_visible_names(X), skip_check_array=True)
    return getattr(stand_in, "feature_names_in_", None)
