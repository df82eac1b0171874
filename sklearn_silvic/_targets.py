"""Checks of y and of sample weights. Messages name the argument at fault."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from sklearn_silvic._columns import is_missing
from sklearn_silvic._types import Floats

# Beyond this, squares and weighted sums of squares could overflow.
MAX_MAGNITUDE = 1e100


def read_vector(values: Any, name: str, n_rows: int) -> NDArray[Any]:
    if values is None:
        raise ValueError(
            f"This estimator requires {name} to be passed, but the target {name} is None."
        )
    if sparse.issparse(values):
        raise TypeError(f"{name} must be dense, not a sparse matrix.")
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1 and name.startswith("y"):
        array = column_or_1d(array, warn=True)
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, got an array of shape {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {len(array)} entries for "
            f"{n_rows} rows."
        )
    return array


def read_numbers(values: Any, name: str, n_rows: int) -> Floats:
    array = read_vector(values, name, n_rows)
    if array.dtype.kind in "mMUST":
        raise ValueError(f"{name} must hold numbers, not values of type {array.dtype}.")
    try:
        numbers: Floats = check_array(
            array, dtype=np.float64, order="C", ensure_2d=False, ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
    largest = max(-numbers.min(), numbers.max())
    if not np.isfinite(largest):
        raise ValueError(f"Input {name} contains NaN or infinity.")
    if largest > MAX_MAGNITUDE:
        raise ValueError(f"{name} has a value beyond {MAX_MAGNITUDE:g} in magnitude. Rescale it.")
    return numbers


def read_weights(values: Any, name: str, n_rows: int) -> Floats | None:
    if values is None:
        return None
    weights = read_numbers(np.full(n_rows, values) if np.isscalar(values) else values, name, n_rows)
    if weights.min() < 0:
        raise ValueError(f"{name} has negative values.")
    if weights.max() == 0:
        raise ValueError(f"{name} is zero for every row; at least one weight must be non-zero.")
    return weights


def read_labels(values: Any, name: str, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted distinct labels, and each row's position among them."""
    labels = read_vector(values, name, n_rows)
    if labels.dtype == object:
        return _read_objects(labels.tolist(), name)
    classes = np.unique(labels)
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError(f"Input {name} contains NaN or infinity.")
    # Twice over, or scikit-learn would warn that every label is unique.
    check_classification_targets(np.tile(classes, 2))
    return classes, np.searchsorted(classes, labels)


def _read_objects(labels: list[Any], name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Hash first, since sorting a long array of Python objects is slow."""
    try:
        distinct = set(labels)
        if any(is_missing(label) for label in distinct):
            raise ValueError(f"Input {name} contains NaN or another missing label.")
        ordered = sorted(distinct)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: the labels in {name} don't sort ({error})."
        ) from None
    if isinstance(ordered[0], str):
        classes = np.array(ordered, dtype=object)
    else:
        classes, _ = read_labels(ordered, name, len(ordered))
    position = {label: i for i, label in enumerate(ordered)}
    return classes, np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
