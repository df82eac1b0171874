"""The data that the drop-in's `Dataset` and `Booster` take, and how they read its columns."""

import copy

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support.both import (
    BASE,
    FIT,
    GROUP,
    HELD,
    SIGNAL,
    WEIGHTS,
    X,
    assert_close,
    fit,
    under_both,
)
from support.data import classes

import sklearn_silvic.lightgbm as ours
from sklearn_silvic import _core

THREE = classes(SIGNAL, 3)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pl.DataFrame,
        sparse.csc_matrix,
        lambda table: pa.table({str(j): own for j, own in enumerate(table.T)}),
        lambda table: [table[:100], table[100:]],
        np.ndarray.tolist,
    ],
)
@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array, pd.DataFrame])
def test_any_form_of_data_gives_the_same_model(form, column):
    booster = fit(ours, column(SIGNAL), 2, form(X), {"weight": column(WEIGHTS)})
    expected = fit(ours, n=2, fields={"weight": WEIGHTS}).predict(X)
    np.testing.assert_array_equal(booster.predict(X), expected)


def test_fields_and_subsets():
    def script(lgb):
        offsets = np.arange(2700.0)
        rows = lgb.Dataset(X, THREE, None, WEIGHTS, GROUP, offsets, free_raw_data=False).construct()
        part = rows.subset([70, 3, 65, 12, 11]).construct()
        inner = part.subset([0, 4]).construct()
        found = {
            f"{which} {name}": getattr(own, f"get_{name}")()
            for which, own in {"all": rows, "part": part, "inner": inner}.items()
            for name in ("label", "weight", "group", "init_score", "data", "feature_name")
        }
        assert rows.get_label().dtype == np.float32
        return found | {"ends": rows.get_field("group"), "n": (part.num_data(), part.num_feature())}

    assert_close(*under_both(script))


def test_a_dataset_is_binned_once(monkeypatch):
    made, alike = [], []
    bin_anew, bin_alike = _core.Dataset.__init__, _core.Dataset.alike
    monkeypatch.setattr(_core.Dataset, "__init__", lambda *a, **k: made.append(bin_anew(*a, **k)))
    monkeypatch.setattr(_core.Dataset, "alike", lambda *a: alike.append(0) or bin_alike(*a))
    rows, held_out = ours.Dataset(X[FIT], SIGNAL[FIT]), ours.Dataset(X[HELD], SIGNAL[HELD])
    first = ours.train({"seed": 1}, copy.copy(rows), 2, copy.copy(held_out))
    ours.train({"seed": 2, "min_data": 3, "objective": "l1"}, rows, 2, held_out, init_model=first)
    assert (len(made), len(alike)) == (1, 1)
    ours.cv({}, rows, 2, nfold=2, stratified=False)
    assert len(made) == 1
    ours.train({"max_bin": 7}, rows, 2)
    assert len(made) == 2


@pytest.mark.parametrize("named", ["auto", ["month"], []], ids=str)
@pytest.mark.parametrize("n_levels", [12, 1500])
def test_an_array_holds_the_codes_of_a_frames_categories(named, n_levels):
    rng = np.random.default_rng(0)
    listed = rng.permutation(n_levels) + 1
    months = pd.Categorical(rng.choice(listed[:: n_levels // 12], 900), listed)
    sizes = pd.Categorical(rng.choice([10, 20, 40], 900))
    frame = pd.DataFrame({"month": months, "size": sizes, "x": SIGNAL})
    y = SIGNAL + months.astype(int) % 5 + (sizes == 20)
    codes = np.column_stack([months.codes, sizes.codes, SIGNAL])
    booster = fit(ours, y, data=frame, fields={"categorical_feature": named}, min_data_per_group=5)
    text, expected = booster.model_to_string(), booster.predict(frame)
    assert booster.pandas_categorical == [listed.tolist(), [10, 20, 40]]
    for own in (booster, ours.Booster(model_str=text), lightgbm.Booster(model_str=text)):
        for table in (frame, codes, sparse.csr_matrix(codes)):
            assert_close(own.predict(table), expected, 1e-12)
    more = fit(ours, y, 1, codes, options={"init_model": booster})
    assert np.std(more.predict(frame) - y) < np.std(expected - y)


def test_columns_count_by_position_unless_one_has_moved():
    frame = pd.DataFrame(X, columns=list("abcde"))
    booster, renamed = fit(ours, data=frame), frame.rename(columns={"b": "z"})
    np.testing.assert_array_equal(booster.predict(renamed), booster.predict(frame))
    with pytest.raises(ours.basic.LightGBMError, match="'z'"):
        booster.predict(renamed, validate_features=True)
    with pytest.raises(ours.basic.LightGBMError, match="order"):
        booster.predict(frame[list("bacde")])


CODES = np.arange(900) % 6
BY_LEVEL = SIGNAL + 5 * (CODES % 2)


def with_levels(levels):
    return pd.DataFrame({"a": X[:, 0], "k": pd.Categorical.from_codes(CODES, levels)})


@pytest.mark.parametrize("levels", [range(1, 7), list("pqrstu")])
@pytest.mark.parametrize("categorical", [[1], []])
def test_a_model_of_an_array_reads_a_frames_codes(levels, categorical):
    def script(lgb):
        frame, array = with_levels(levels), np.column_stack([X[:, 0], CODES])
        rows = lgb.Dataset(array, BY_LEVEL, categorical_feature=categorical)
        booster = lgb.train(BASE, rows, 8, valid_sets=[lgb.Dataset(frame, BY_LEVEL, rows)])
        assert_close(booster.predict(frame), booster.predict(array))
        loss = np.mean((booster.predict(array) - BY_LEVEL) ** 2)
        assert_close(booster.best_score["valid_0"]["l2"], loss)

    under_both(script)


def test_training_rows_take_the_codes_of_their_reference():
    def script(lgb):
        frame = with_levels(list("pqrstu"))
        part = frame[CODES > 0].assign(k=lambda own: own.k.cat.remove_unused_categories())
        whole = lgb.Dataset(frame, BY_LEVEL, params=BASE).construct()
        rows = lgb.Dataset(part, BY_LEVEL[CODES > 0], whole)
        booster = lgb.train(BASE, rows, 8)
        assert_close(booster.predict(np.column_stack([X[:, 0], CODES])), booster.predict(frame))
        return booster.pandas_categorical

    assert_close(*under_both(script))


def test_a_column_that_is_added_later_is_no_feature():
    frame = pd.DataFrame(X)
    rows = ours.Dataset(frame, SIGNAL).construct()
    frame["target"] = SIGNAL
    assert ours.train(BASE, rows, 2).num_feature() == X.shape[1]


def test_a_dataset_that_lightgbm_pickled_is_trained_on():
    rows = object.__new__(ours.Dataset)
    rows.__setstate__(vars(lightgbm.Dataset(X, SIGNAL, weight=WEIGHTS)))
    expected = fit(ours, fields={"weight": WEIGHTS}).predict(X)
    assert_close(ours.train(BASE, rows, 8).predict(X), expected, 0)


@pytest.mark.parametrize(
    "view",
    [list, lambda X: pa.table({f"c{j}": own for j, own in enumerate(X.T)}), lambda X: [X]],
    ids=["rows", "arrow", "blocks"],
)
@pytest.mark.parametrize("is_used", [False, True])
def test_construct_copies_memory_that_the_data_only_views(view, is_used):
    memory = np.array(X, order="F")
    rows = ours.Dataset(view(memory), SIGNAL)
    if is_used:
        rows.subset([0, 1]).get_label()
    rows.construct()
    memory[:] = 1
    np.testing.assert_array_equal(ours.train(BASE, rows, 8).predict(X), fit(ours).predict(X))


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix, pd.DataFrame])
def test_the_data_may_be_overwritten_after_construct(form):
    data = form(X.copy())
    rows = ours.Dataset(data, SIGNAL).construct()
    if sparse.issparse(data):
        data.data[:] = 1
    else:
        data[:] = 1.0
    np.testing.assert_array_equal(
        ours.train(BASE, rows, 8).predict(X), fit(ours, data=form(X)).predict(X)
    )
