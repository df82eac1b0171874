"""Awkward forms and values in partitions give the local model, or the local error."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from support.cluster import eventually, on_cluster, place
from support.core import model_bytes
from support.data import mixed_frame, numerical
from support.kinds import ORDINARY, for_each, scores

from sklearn_silvic import SilvicClassifier, SilvicRegressor
from sklearn_silvic.dask import DaskSilvicClassifier, DaskSilvicRegressor

# Each partition holds whole queries of 25 rows.
LAYOUT = (2, 1, 1), (0, 1, 0)
X, Y = numerical(200, missing=0.1)
LAST = np.arange(200) == 199


def fit_both(kind, given, clean, y, weights=None):
    local = kind.fit(clean, y, weights, n_estimators=2, min_child_samples=5)
    remote = on_cluster(local).fit(given, y, weights, **kind.metadata(200))
    assert model_bytes(remote) == model_bytes(local)
    return remote, local


@for_each(ORDINARY)
def test_hard_values_in_a_masked_array(client, kind):
    clean = np.c_[X * 1e-49, np.full(200, np.nan), np.where(Y > 1, np.inf, Y > 0)]
    masked = np.ma.masked_array(np.where(np.isnan(clean), 7, clean), np.isnan(clean), order="F")
    weights = np.where(LAST, 1e6, np.arange(200) % 3)
    fit_both(kind, place(client, masked, *LAYOUT), clean, kind.target(Y + 1.7e9), weights)


@for_each(ORDINARY)
def test_columns_of_other_types_and_names(client, kind):
    clean, y = mixed_frame(200)
    clean = clean.assign(age=clean.age.round().mask(LAST), flag=(y > 4) * 1.0)
    clean.loc[150:, "city"] = None
    types = {"age": "Int64", "city": object, "income": "Float64", "flag": "boolean"}
    given = clean.astype(types | {"size": "string[pyarrow]"})
    given.columns = clean.columns = ['a, "b"', "城市", "c\nd", "[e]", "f g"]
    given = place(client, given, *LAYOUT)
    remote, local = fit_both(kind, given, clean, kind.target(y))
    assert list(remote.feature_names_in_) == list(clean)
    found = scores(remote, given).compute()
    np.testing.assert_array_equal(found, scores(local, clean))


@pytest.mark.parametrize("columns", [["city", "age", "income", "size"], ["age", "city"]])
def test_other_columns_are_refused_before_anything_is_computed(client, columns):
    frame, y = mixed_frame(200)
    remote = DaskSilvicRegressor(n_estimators=1).fit(place(client, frame, *LAYOUT), y)
    with pytest.raises(ValueError, match="feature names should match"):
        remote.predict(place(client, frame[columns], *LAYOUT))


def test_an_interval_is_refused_by_its_columns_name(client):
    frame = pd.DataFrame({"x": Y, "span": pd.interval_range(0, 200)})
    with pytest.raises(TypeError, match="Column 'span'"):
        DaskSilvicRegressor().fit(place(client, frame, *LAYOUT), Y)


@pytest.mark.parametrize("name", ["y", "sample_weight", "init_score"])
def test_one_missing_entry_is_refused_wherever_it_lies(client, name):
    masked = np.ma.masked_array(np.ones(200), LAST)
    nullable = pd.Series(masked, dtype="Float64")
    table = place(client, X, *LAYOUT)
    for values in (masked, da.from_array(masked, 70), place(client, nullable, *LAYOUT)):
        with pytest.raises(ValueError, match=rf"\b{name} (contains|must hold)"):
            DaskSilvicRegressor(n_estimators=1).fit(table, **{"y": Y, name: values})


def test_a_missing_offset_is_refused_in_prediction(client):
    table = place(client, X, *LAYOUT)
    remote = DaskSilvicRegressor(n_estimators=1).fit(table, Y)
    with pytest.raises(ValueError, match="init_score contains"):
        remote.predict(table, init_score=np.ma.masked_array(Y, LAST)).compute()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(200), "only one class"),
        (["a", "b"] * 99 + ["a", np.nan], "missing label"),
        (["a", 1] * 100, "don't sort"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels(client, y, message):
    with pytest.raises(ValueError, match=message):
        DaskSilvicClassifier(n_estimators=1).fit(place(client, X, *LAYOUT), y)


def test_a_few_columns_of_many_files(client, tmp_path):
    """Dask then reads several files into one partition."""
    frame = pd.DataFrame(numerical(1200, 8)[0], columns=list("abcdefgy"))
    dd.from_pandas(frame, npartitions=24).to_parquet(tmp_path)
    files = dd.read_parquet(tmp_path)
    remote = DaskSilvicRegressor(n_estimators=2, subsample=0.5).fit(files[list("abcd")], files.y)
    frame = files.compute()
    local = clone(remote.to_local()).fit(frame[list("abcd")], frame.y)
    assert model_bytes(remote) == model_bytes(local)


def raw_table():
    days = pd.Timestamp("2024-01-01", tz="Europe/Oslo") + pd.to_timedelta(Y.round(1), "D")
    frame = pd.DataFrame({"when": days, "grade": pd.cut(X[:, 1], 5, labels=list("edcba"))})
    frame["shop"] = pd.Categorical(np.array(list("xyz"))[np.arange(200) // 67], list("zqyx"))
    frame["born"] = pd.Series(days.date).where(np.arange(200) < 100, None)
    return frame


def test_dates_ordered_categories_and_a_warm_start_with_new_levels(client):
    frame = raw_table()
    local = SilvicRegressor(n_estimators=2, min_child_samples=5, warm_start=True)
    remote = on_cluster(local)
    for n_rows, n_estimators in ((120, 2), (200, 4)):
        own, y = frame[:n_rows], (Y + 9 * (frame.shop == "z"))[:n_rows]
        given = place(client, own, *LAYOUT)
        local.set_params(n_estimators=n_estimators).fit(own, y)
        remote.set_params(n_estimators=n_estimators).fit(given, y)
        assert model_bytes(remote) == model_bytes(local)
    assert remote.categories_ == {"grade": list("edcba"), "shop": list("zqyx")}
    np.testing.assert_array_equal(remote.predict(given).compute(), local.predict(frame))
    numbers = place(client, frame.assign(when=1.0), *LAYOUT)
    with pytest.raises(ValueError, match="'when' of X holds numbers"):
        remote.predict(numbers).compute()


def test_lost_columns_are_named_on_the_client(client):
    frame = pd.DataFrame({"amount": [*(f"${own}" for own in Y[1:]), "?"], "shop": ["A", "B"] * 100})
    with pytest.warns(UserWarning, match=r"'amount' is text, .* such as '\?'") as caught:
        model = DaskSilvicRegressor(n_estimators=1).fit(place(client, frame, *LAYOUT), Y)
    assert len(caught) == 1
    unseen = place(client, frame.assign(shop="a"), *LAYOUT)
    with pytest.warns(UserWarning, match="'shop' has only levels") as caught:  # noqa: PT031
        model.predict(unseen).compute()
        eventually(lambda: len(caught) > 0)


def test_labels_in_another_order_are_refused_at_once(client):
    frame = pd.DataFrame(X)
    model = DaskSilvicRegressor(n_estimators=1).fit(place(client, frame, *LAYOUT), Y)
    with pytest.raises(ValueError, match="Column 4 comes before 0"):
        model.predict(place(client, frame.iloc[:, ::-1], *LAYOUT))


def test_several_labels_and_several_validation_sets(client):
    y = np.column_stack([Y > 0, Y > 1]).astype(int)
    local = SilvicClassifier(n_estimators=2, min_child_samples=5)
    given = place(client, X, *LAYOUT)
    sets = {"a": slice(80), "b": slice(80, None)}
    targets = {name: y[rows] for name, rows in sets.items()}
    tables = {name: place(client, X[rows], *LAYOUT) for name, rows in sets.items()}
    remote = on_cluster(local).fit(given, y, X_val=tables, y_val=targets)
    local.fit(X, y, X_val={name: X[rows] for name, rows in sets.items()}, y_val=targets)
    np.testing.assert_equal(remote.history_, local.history_)
    np.testing.assert_array_equal(remote.predict(given).compute(), local.predict(X))
