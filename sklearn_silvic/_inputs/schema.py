"""What a model knows of the columns that it was fitted on, and the check of an X against it."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypedDict

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._inputs.levels import Levels


class Origin(TypedDict):
    """What a model that LightGBM fitted keeps of its file."""

    header: dict[str, str]  # the lines that describe features
    parameters: dict[str, str]
    # The levels of each pandas category column. The file doesn't say which columns those were.
    category_lists: list[list[Any]]


@dataclass(frozen=True, eq=False)
class Schema:
    names: NDArray[Any] | None  # if X was a data frame whose column names are strings
    is_categorical: NDArray[np.bool_]
    levels: dict[int, Levels]  # by the column's position
    origin: Origin | None = None

    @property
    def n_columns(self) -> int:
        return len(self.is_categorical)

    def labels(self) -> list[str]:
        """Return the names, or LightGBM's for unnamed columns."""
        if self.names is None:
            return [f"Column_{j}" for j in range(self.n_columns)]
        return list(self.names)

    def check(self, X: Any) -> None:
        """Raise unless X has these columns. Warn if only one of the two has names."""
        if isinstance(X, nw.DataFrame):
            if self.origin is not None and self.names is not None:
                as_in_lightgbm = [str(label).replace(" ", "_") for label in X.columns]
                if as_in_lightgbm == list(self.names):
                    return
        elif self.names is None and X.shape[1] == self.n_columns:
            return  # scikit-learn's check takes longer than predicting a row
        stand_in = Silvic()
        stand_in.n_features_in_, stand_in.feature_names_in_ = self.n_columns, self.names
        validate_data(stand_in, _with_visible_names(X), reset=False, skip_check_array=True)


class Silvic(BaseEstimator):  # type: ignore[misc]
    """Stands in for an estimator, which `validate_data` needs. Its messages name this class."""


def _with_visible_names(X: Any) -> Any:
    """Before 1.9, scikit-learn reads names through `__dataframe__`, which polars 2 lacks."""
    if not isinstance(X, nw.DataFrame):
        return X
    if X.implementation.is_pandas() or SKLEARN >= (1, 9):
        return X.to_native()
    header = SimpleNamespace(column_names=lambda: X.columns)
    return SimpleNamespace(shape=X.shape, __dataframe__=lambda: header)


def read_names(X: Any) -> NDArray[Any] | None:
    stand_in = Silvic()
    validate_data(stand_in, _with_visible_names(X), skip_check_array=True)
    return getattr(stand_in, "feature_names_in_", None)
