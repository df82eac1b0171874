"""X's column names, read and compared by scikit-learn's rules and with its messages."""

from types import SimpleNamespace
from typing import Any

import narwhals.stable.v2 as nw
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._inputs.schema import Schema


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


def check_columns(X: Any, schema: Schema) -> None:
    """Raise unless X has the schema's columns. Warn if only one of the two has names."""
    if isinstance(X, nw.DataFrame):
        if schema.origin is not None and schema.names is not None:
            as_in_lightgbm = [str(label).replace(" ", "_") for label in X.columns]
            if as_in_lightgbm == list(schema.names):
                return
    elif schema.names is None and X.shape[1] == schema.n_columns:
        return  # scikit-learn's check takes longer than predicting a row
    stand_in = Silvic()
    stand_in.n_features_in_, stand_in.feature_names_in_ = schema.n_columns, schema.names
    validate_data(stand_in, _with_visible_names(X), reset=False, skip_check_array=True)
