"""Checks of the arguments that have an entry for each row. Messages name the argument at fault."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from sklearn_silvic._inputs.columns import as_array, is_missing, is_number
from sklearn_silvic._inputs.shards import WHOLE, Shards
from sklearn_silvic._settings.losses import Loss
from sklearn_silvic._types import Floats

# Beyond this, squares and weighted sums of squares could overflow.
MAX_MAGNITUDE = 1e100
# Each class, target or quantile takes a tree an iteration, and its own scores and gradients.
MAX_OUTPUTS = 10_000
_MOST_RELEVANCE = {"exponential": 31, "linear": MAX_MAGNITUDE}


def _read_array(values: Any, name: str, n_rows: int, most_dimensions: int) -> NDArray[Any]:
    if values is None:
        raise ValueError(
            f"This estimator requires {name} to be passed, but the target {name} is None."
        )
    if sparse.issparse(values):
        raise TypeError(f"{name} must be dense, not a sparse matrix.")
    array = as_array(values)
    if array.ndim == 2 and array.shape[1] == 1 and name.startswith("y"):
        array = column_or_1d(array, warn=True)
    if not 1 <= array.ndim <= most_dimensions or 0 in array.shape[1:]:
        form = "1d" if most_dimensions == 1 else "1d or 2d"
        raise ValueError(f"{name} should be a {form} array, got an array of shape {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {len(array)} entries for "
            f"{n_rows} rows."
        )
    return array


def read_numbers(values: Any, name: str, n_rows: int, *, allow_2d: bool = False) -> Floats:
    array = _read_array(values, name, n_rows, 2 if allow_2d else 1)
    if array.dtype.kind in "mMUST":
        raise ValueError(f"{name} must hold numbers, not values of type {array.dtype}.")
    try:
        numbers: Floats = check_array(
            array,
            dtype=np.float64,
            order="C",
            ensure_2d=False,
            ensure_all_finite=False,
            ensure_min_samples=0,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
    largest = max(-numbers.min(initial=0), numbers.max(initial=0))
    if not np.isfinite(largest):
        raise ValueError(f"Input {name} contains NaN or infinity.")
    if largest > MAX_MAGNITUDE:
        raise ValueError(f"{name} has a value beyond {MAX_MAGNITUDE:g} in magnitude. Rescale it.")
    return numbers


def read_amounts(values: Any, name: str, n_rows: int, weights: Floats | None, loss: Loss) -> Floats:
    """Return a regressor's targets."""
    y = read_numbers(values, name, n_rows, allow_2d=True)
    if (n_outputs := loss.count_outputs(y)) > MAX_OUTPUTS:
        raise ValueError(
            f"The model would have {n_outputs:,} outputs, one for each column of {name} or each "
            f"quantile, and the limit is {MAX_OUTPUTS:,}."
        )
    kind = loss.kind
    if kind.shape and (n_columns := y.shape[1] if y.ndim == 2 else 1) != kind.shape.n_targets:
        raise ValueError(
            f"This objective takes {kind.shape.n_targets} column of {name}, not {n_columns}."
        )
    if kind.name == "sorted_quantiles" and y.ndim == 2:
        raise ValueError(f"A list of quantiles needs one target, but {name} has several.")
    present = y if weights is None else y[weights > 0]
    if kind.domain == "shares" and ((present < 0) | (present > 1)).any():
        raise ValueError(
            f'objective="{kind.name}" needs {name} from 0 to 1, but it ranges from '
            f"{present.min()} to {present.max()}."
        )
    if kind.domain != "any":
        least = present.min(initial=1)
        if least < 0 or (least == 0 and kind.domain == "positive"):
            raise ValueError(
                f'objective="{kind.name}" needs {kind.domain} {name}, but it has {least}.'
            )
    return y


def read_indicators(values: Any, name: str, n_rows: int) -> Floats:
    """Return a classifier's y that has a column for each label."""
    problem = (
        f"{name} has several columns, so it must hold only 0 and 1, in at most {MAX_OUTPUTS:,} "
        "columns. For several targets with more classes, use MultiOutputClassifier. For "
        'shares from 0 to 1, use SilvicRegressor(objective="cross_entropy").'
    )
    if values.shape[1] > MAX_OUTPUTS or values.dtype.kind not in "biufO":
        raise ValueError(problem)
    y = read_numbers(values, name, n_rows, allow_2d=True)
    if ((y != 0) & (y != 1)).any():
        raise ValueError(problem)
    return y


def read_relevance(
    values: Any, name: str, n_rows: int, weights: Floats | None, loss: Loss
) -> Floats:
    relevance = read_numbers(values, name, n_rows)
    present, gains = relevance if weights is None else relevance[weights > 0], loss.label_gain
    most = _MOST_RELEVANCE[gains] if isinstance(gains, str) else len(gains) - 1
    if ((present < 0) | (present > most)).any():
        raise ValueError(
            f"{name} must hold grades of relevance from 0 to {most}, but ranges from "
            f'{present.min()} to {present.max()}. label_gain="linear" takes any grade from 0 up.'
        )
    if not isinstance(gains, str) and (present % 1).any():
        raise ValueError(f"With a list as label_gain, {name} must hold whole numbers.")
    return relevance


def read_matrix(values: Any, name: str, n_rows: int, n_columns: int) -> Floats:
    """Return the shape (n_rows, n_columns). A single column may come as a vector."""
    numbers = read_numbers(values, name, n_rows, allow_2d=True)
    if numbers.size != n_rows * n_columns:
        expected = (n_rows, n_columns) if n_columns > 1 else (n_rows,)
        raise ValueError(f"The shape of {name} must be {expected}, not {numbers.shape}.")
    return numbers.reshape(n_rows, n_columns)


def read_offsets(
    values: Any,
    name: str,
    n_rows: int,
    n_outputs: int,
    *,
    are_classes: bool,
    has_shape: bool = False,
) -> Floats:
    """Return the shape (n_rows, n_outputs). One vector may serve all outputs of a regressor."""
    if has_shape:
        return np.pad(read_matrix(values, name, n_rows, 1), [(0, 0), (0, n_outputs - 1)])
    if np.ndim(values) == 1 and not are_classes:
        return np.broadcast_to(read_matrix(values, name, n_rows, 1), (n_rows, n_outputs))
    return read_matrix(values, name, n_rows, n_outputs)


def read_weights(values: Any, name: str, n_rows: int, shards: Shards = WHOLE) -> Floats | None:
    if values is None:
        return None
    weights = read_numbers(np.full(n_rows, values) if np.isscalar(values) else values, name, n_rows)
    if weights.min(initial=0) < 0:
        raise ValueError(f"{name} has negative values.")
    if not shards.any(weights.any()):
        raise ValueError(f"{name} is zero for every row; at least one weight must be non-zero.")
    return weights


def read_labels(values: Any, name: str, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted distinct labels, and each row's position among them."""
    labels = _read_array(values, name, n_rows, 1)
    if n_rows == 0:
        return labels, np.zeros(0, np.intp)
    if labels.dtype.kind in "OT":
        ordered, positions = _read_objects(labels.tolist(), name)
        return _as_classes(ordered, name), positions
    if labels.dtype.kind in "biu" and labels.min() == 0 and labels.max() == 1:
        return np.array([0, 1], labels.dtype), labels.astype(np.intp, copy=False)
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < MAX_OUTPUTS:
        numbers = labels.astype(np.intp, copy=False)  # counting is far quicker than hashing
        occurs = np.bincount(numbers) > 0
        return np.flatnonzero(occurs).astype(labels.dtype), (np.cumsum(occurs) - 1).take(numbers)
    classes = np.unique(labels)
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError(f"Input {name} contains NaN or infinity.")
    # Each class is passed twice, or scikit-learn would warn that every label is unique.
    check_classification_targets(np.tile(classes, 2))
    return classes, np.searchsorted(classes, labels)


def labels_for_metrics(values: Any) -> NDArray[Any]:
    """Give the labels the type that `classes_` would have, since scikit-learn takes fewer types."""
    labels = values if sparse.issparse(values) else as_array(values)
    if labels.dtype.kind not in "OT" or labels.ndim != 1:
        return labels
    classes, positions = read_labels(labels, "y", len(labels))
    return classes.take(positions)


def _as_classes(labels: list[Any], name: str) -> NDArray[Any]:
    """Give numbers a numeric type where one holds them, and refuse fractions as in an array."""
    if all(map(is_number, labels)):
        are_whole = all(float(label).is_integer() for label in labels)
        whole = (int(label) if isinstance(label, Decimal) else label for label in labels)
        numbers = np.array(list(whole)) if are_whole else np.array(labels, float)
        if numbers.dtype != object:
            return read_labels(numbers, name, len(numbers))[0]
    return np.fromiter(labels, object, len(labels))


def read_groups(values: Any, n_rows: int) -> NDArray[Any]:
    return _read_array(values, "groups", n_rows, 1)


def read_queries(values: Any, name: str, n_rows: int) -> NDArray[np.intp]:
    """Return a number for each row, which is the same within a query."""
    if values is None:
        raise ValueError(
            f"A ranker needs {name}, each row's query id. In a search or a pipeline, pass it after "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    ids = _read_array(values, name, n_rows, 1)
    if ids.dtype == object:
        return _read_objects(ids.tolist(), name)[1]
    if (ids != ids).any():
        raise ValueError(f"Input {name} contains NaN.")
    return np.unique(ids, return_inverse=True)[1]


def _read_objects(labels: list[Any], name: str) -> tuple[list[Any], NDArray[np.intp]]:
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
    position = {label: i for i, label in enumerate(ordered)}
    return ordered, np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
