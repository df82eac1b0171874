"""Bad parameters and data get an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.core import make_dataset
from support.data import numerical
from support.kinds import KINDS, for_each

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
        ({"y": spoiled(1e200)}, "y has a value beyond"),
        ({"y": Y.astype(str)}, "y must hold numbers"),
        ({"X_val": X}, "X_val and y_val go together"),
        ({"X_val": X, "y_val": Y, "sample_weight_val": spoiled(-1)}, "sample_weight_val has neg"),
        ({"X_val": X[:, :2], "y_val": Y}, "has 2 features"),
        ({"callback": 3}, "callback must be callable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SilvicRegressor().fit(**{"X": X, "y": Y} | arguments)


@for_each(KINDS)
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.where(X > 0, "high", "low"), "Column 0 of X holds text"),
        (X.astype(complex), "Column 0 .* complex"),
        (pd.DataFrame({"span": pd.interval_range(0, 100)}), "Column 'span' .* Convert"),
        (pd.DataFrame({"z": X[:, 0] * 1j}), "Column 'z' .* Convert"),
        (pd.DataFrame({"items": [[1]] * 100}), "Column 'items' .* Convert"),
        (pd.DataFrame(index=range(100)), "X is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_columns_that_cannot_be_read(kind, table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind.fit(table, kind.target(Y))


@pytest.mark.parametrize("choice", [[5], [-1], ["a"], [True, False], [0.5]])
def test_categorical_features_that_do_not_exist(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        SilvicRegressor(categorical_features=choice).fit(X, Y)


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
    model = SilvicRegressor(n_estimators=1).fit(X, Y)._model.predictor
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
        _core.Booster(make_dataset(X), objective, objective.units(Y[None, 1:]), _core.TreeParams())
    with pytest.raises(ValueError, match="units for each output"):
        _core.Booster(make_dataset(X[1:]), objective, [], _core.TreeParams())
