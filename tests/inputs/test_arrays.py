"""X as NumPy arrays and SciPy sparse matrices."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.core import model_bytes
from support.data import numerical
from support.kinds import KINDS, for_each, scores

from sklearn_silvic import SilvicRegressor

RNG = np.random.default_rng(0)
X = RNG.integers(100, size=(190, 4)) * (RNG.random((190, 4)) < 0.6)
Y = X @ [1.0, -2, 3, 0]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    raw = np.frombuffer(b"\0" + array.astype(float).tobytes(), float, offset=1)
    return raw.reshape(array.shape)


def with_duplicates(array):
    """CSR with each value stored in two halves, and the columns of a row descending."""
    flipped = sparse.csr_array(array[:, ::-1] / 2)
    indices = np.repeat(array.shape[1] - 1 - flipped.indices, 2)
    return sparse.csr_array((np.repeat(flipped.data, 2), indices, 2 * flipped.indptr), array.shape)


def with_long_indices(array):
    matrix = sparse.csr_array(array)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    **{
        name: lambda array, name=name: array.astype(name)
        for name in [
            "float32",
            "float16",
            "longdouble",
            "uint8",
            "int32",
            "uint64",
            ">f8",
            "object",
        ]
    },
    "Fortran order": lambda array: np.asfortranarray(array, float),
    "strided": lambda array: np.repeat(np.repeat(array, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "lists": lambda array: array.tolist(),
    "CSC": sparse.csc_array,
    "COO": sparse.coo_matrix,
    "LIL": sparse.lil_array,
    "unsorted duplicates": with_duplicates,
    "int64 indices": with_long_indices,
}


def fit(kind, X, categorical=None):
    settings = {"n_estimators": 5, "cat_smooth": 1, "min_data_per_group": 5}
    return kind.fit(X, kind.target(Y), categorical_features=categorical, **settings)


@cache
def clean_fit(kind, categorical):
    return fit(kind, X.astype(float), categorical)


@for_each(KINDS)
@pytest.mark.parametrize("categorical", [None, (1,)])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_acts_as_a_float64_copy(kind, form, categorical):
    clean = clean_fit(kind, categorical)
    assert model_bytes(fit(kind, FORMS[form](X), categorical)) == model_bytes(clean)
    np.testing.assert_array_equal(scores(clean, FORMS[form](X)), scores(clean, X))


@for_each(KINDS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_booleans_are_zeros_and_ones(kind, form):
    flags = X > 30
    model = fit(kind, form(flags))
    assert model_bytes(model) == model_bytes(fit(kind, flags.astype(float)))
    np.testing.assert_array_equal(scores(model, form(flags)), scores(model, flags.astype(float)))


def test_the_callers_sparse_matrix_is_left_as_it_is():
    matrix = with_duplicates(X)
    SilvicRegressor(n_estimators=1).fit(matrix, Y).predict(matrix)
    np.testing.assert_array_equal(matrix.indices, with_duplicates(X).indices)


def test_masked_entries_are_missing():
    with_nan, y = numerical(300, missing=0.2)
    masked = np.ma.masked_array(np.nan_to_num(with_nan, nan=7), np.isnan(with_nan))
    model = SilvicRegressor(n_estimators=3)
    assert model_bytes(model.fit(masked, y)) == model_bytes(model.fit(with_nan, y))


def numpy_peak_bytes(X):
    y = np.arange(X.shape[0]) % 7.0
    model = SilvicRegressor(n_estimators=1, early_stopping=True)
    model.fit(X[:50], y[:50])
    tracemalloc.start()
    try:
        model.fit(X, y).predict(X)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(dtype, order):
    X = np.asarray(RNG.random((4000, 200)), dtype, order)
    assert numpy_peak_bytes(X) < X.nbytes / 5


def test_sparse_input_is_not_made_dense():
    X = sparse.random(10_000, 10_000, density=2e-4, format="csc", random_state=RNG)
    assert numpy_peak_bytes(X) < 10_000 * 10_000 / 20


@pytest.mark.parametrize("density", [0.3, 0.9])
def test_sparse_levels_act_as_dense_ones(density):
    rng = np.random.default_rng(0)
    values = rng.choice([1, 2, 7, 0.1, -1, np.nan], (400, 6)) * (rng.random((400, 6)) < density)
    values[:, 0] = rng.integers(1, 4, 400)  # zero is no level here
    y = (values == 7) @ rng.normal(size=6) + (values[:, 0] == 1) + (values[:, 1] == 0.1)
    unseen = np.where(rng.random(values.shape) < 0.2, rng.choice([0, 5], values.shape), values)
    dense, stored = (
        SilvicRegressor(n_estimators=9, categorical_features=range(5)).fit(form(values), y)
        for form in (np.asarray, sparse.csr_array)
    )
    assert model_bytes(stored) == model_bytes(dense)
    for rows in unseen, unseen.astype(np.float32), np.zeros((2, 6)):
        np.testing.assert_array_equal(stored.predict(sparse.csr_array(rows)), dense.predict(rows))


def test_a_frame_of_sparse_columns_is_not_made_dense():
    dummies = pd.get_dummies(np.arange(10_000) % 300, sparse=True, dtype=float)
    X = dummies.add_prefix("is_").assign(dense=np.arange(10_000))
    assert numpy_peak_bytes(X) < 10_000 * 300 * 8 / 5
