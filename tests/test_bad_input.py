"""Bad parameters and data get an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.core import make_dataset
from support.data import numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core

X, Y = numerical(100)


def spoiled(value):
    return np.r_[value, np.ones(99)]


@pytest.mark.parametrize("name", SilvicClassifier().get_params())
@pytest.mark.parametrize("value", [np.nan, "nonsense", -(2**70)])
def test_every_parameter_is_named_when_it_is_bad(name, value):
    with pytest.raises(ValueError, match=name):
        SilvicClassifier(**{name: value}).fit(X, Y > 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": spoiled(np.nan)}, "y contains NaN"),
        ({"y": spoiled(np.inf)}, "y contains NaN or infinity"),
        ({"y": spoiled(1e200)}, "y has a value beyond"),
        ({"y": Y[1:]}, "y has 99 entries for 100 rows"),
        ({"y": Y.astype(str)}, "y must hold numbers"),
        ({"sample_weight": spoiled(-1)}, "sample_weight has negative"),
        ({"sample_weight": spoiled(np.nan)}, "sample_weight contains NaN"),
        ({"sample_weight": np.zeros(100)}, "sample_weight is zero for every row"),
        ({"X_val": X}, "X_val and y_val go together"),
        ({"X_val": X, "y_val": spoiled(np.nan)}, "y_val contains NaN"),
        ({"X_val": X, "y_val": Y, "sample_weight_val": spoiled(-1)}, "sample_weight_val has neg"),
        ({"X_val": X[:, :2], "y_val": Y}, "has 2 features"),
        ({"X": X.astype(str)}, "Column 0 of X holds text"),
        ({"X": X.astype(complex)}, "Complex data"),
        ({"X": pd.DataFrame({"day": pd.date_range("2020", periods=100)})}, "Column 'day'"),
        ({"X": pd.DataFrame({"z": X[:, 0] * 1j})}, "Column 'z'"),
        ({"X": pd.DataFrame({"items": [[1]] * 100})}, "Column 'items'"),
        ({"X": pd.DataFrame(index=range(100))}, "X is empty"),
        ({"callback": 3}, "callback must be callable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SilvicRegressor().fit(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("choice", [[5], [-1], ["a"], [True, False], [0.5]])
def test_categorical_features_that_do_not_exist(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        SilvicRegressor(categorical_features=choice).fit(X, Y)


@pytest.mark.parametrize("labels", [[1, 2], ["b", "a"], [True, False], [-1.0, 7.0], ["z", "é", ""]])
def test_any_labels_come_back_unchanged(labels):
    y = np.resize(labels, 120)
    X = np.resize(np.arange(len(labels)), (120, 1))
    model = SilvicClassifier().fit(X, pd.Series(y))
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.ones(100)}, "only one class"),
        ({"y": Y}, "Unknown label type"),
        ({"y": ["a", None] * 50}, "missing label"),
        ({"y": [0, 1] * 50, "X_val": X, "y_val": [0, 2] * 50}, "y_val has the label 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels(arguments, message):
    with pytest.raises(ValueError, match=message):
        SilvicClassifier().fit(X, **arguments)


def test_divergence_is_reported():
    with pytest.raises(ValueError, match="Lower learning_rate"):
        SilvicRegressor(learning_rate=1e30).fit(X, Y)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 10**6)]
)
def test_damaged_sparse_matrices(kind, part, value):
    matrix = kind(X)
    getattr(matrix, part)[1] = value
    with pytest.raises(ValueError, match=r"ind"):
        SilvicRegressor().fit(matrix, Y)


def test_the_core_checks_what_it_is_given():
    model = SilvicRegressor(n_estimators=1).fit(X, Y)._model
    table, rows = _core.Table.from_matrix(X), np.arange(100, dtype=np.uint32)
    with pytest.raises(ValueError, match="outside X"):
        model.find_leaves(table, rows + 1, 1)
    with pytest.raises(ValueError, match="wrong number of features"):
        model.find_leaves(_core.Table.from_matrix(X[:, :2]), rows, 1)
    with pytest.raises(ValueError, match="wrong shape"):
        model.add_scores(table, rows, np.zeros((1, 99)), 1)
    with pytest.raises(ValueError, match="class number"):
        _core.Objective("multiclass_log_loss", np.array([3.0]), n_classes=3)
    objective = _core.Objective("squared_error", Y[1:])
    with pytest.raises(ValueError, match="differ in length"):
        _core.Booster(make_dataset(X), objective, _core.TreeParams())
