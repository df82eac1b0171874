"""X as pandas, polars and Arrow tables, and categorical features."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.core import model_bytes
from support.data import mixed_frame

from sklearn_silvic import SilvicRegressor

FRAME, Y = mixed_frame(600)
FRAME.loc[::17, "city"] = None
FRAME["rooms"] = np.where(np.arange(600) % 11, np.round(Y), np.nan)
FRAME["owner"] = np.where(np.arange(600) % 13, Y > 5, np.nan)
CITIES = sorted(FRAME.city.dropna().unique())


def to_polars(frame, dtype):
    return pl.from_pandas(frame).with_columns(pl.col("city").cast(dtype))


def chunked_arrow(frame):
    halves = [part.astype({"city": "category"}) for part in (frame[:9], frame[9:])]
    return pa.concat_tables([pa.Table.from_pandas(half, preserve_index=False) for half in halves])


FORMS = {
    "object": lambda f: f.astype({"city": object, "size": object}),
    "pd.NA": lambda f: f.astype({"city": "string", "rooms": "Int64", "owner": "boolean"}),
    "Arrow-backed": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "level order": lambda f: f.astype({"city": pd.CategoricalDtype(["x", *CITIES[::-1]])}),
    "numbers as objects": lambda f: f.astype({"age": object, "rooms": object}),
    "shuffled index": lambda f: f.set_axis(f.index[::-1]),
    "polars strings": lambda f: to_polars(f, pl.String),
    "polars categorical": lambda f: to_polars(f, pl.Categorical),
    "polars enum": lambda f: to_polars(f, pl.Enum(CITIES[::-1])),
    "Arrow": lambda f: pa.Table.from_pandas(f, preserve_index=False),
    "Arrow chunks": chunked_arrow,
}


@pytest.fixture(scope="module")
def clean():
    return SilvicRegressor(n_estimators=10, min_data_per_group=10).fit(FRAME, Y)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_predictions(form, clean):
    X = FORMS[form](FRAME)
    model = SilvicRegressor(**clean.get_params()).fit(X, Y)
    assert model.is_categorical_.tolist() == [False, True, False, True, False, False]
    assert model.feature_names_in_.tolist() == FRAME.columns.tolist()
    assert model_bytes(model) == model_bytes(clean)
    np.testing.assert_array_equal(clean.predict(X), clean.predict(FRAME))


def test_an_unseen_level_is_missing(clean):
    unseen = clean.predict(FRAME.assign(city="elsewhere"))
    np.testing.assert_array_equal(unseen, clean.predict(FRAME.assign(city=None)))
    assert not np.array_equal(unseen, clean.predict(FRAME))


@pytest.mark.parametrize("levels", [[10, 20, 30], [-5, 0, 2**40], [0.25, 0.5, 7]])
def test_levels_are_matched_by_value(levels):
    X = pd.DataFrame({"a": pd.Categorical(levels * 30)})
    model = SilvicRegressor(learning_rate=1).fit(X, [5, 1, 3] * 30)
    for column in (pd.Categorical(levels[2:]), levels[2:], np.array(levels[2:], float)):
        np.testing.assert_allclose(model.predict(pd.DataFrame({"a": column})), [3])
    with pytest.warns(UserWarning, match="valid feature names"):
        np.testing.assert_allclose(model.predict(np.c_[levels]), [5, 1, 3])


def test_numbers_in_place_of_text_levels_are_refused(clean):
    with pytest.raises(ValueError, match="'city' of X holds values such as 3"):
        clean.predict(FRAME.assign(city=3))


@pytest.mark.parametrize(
    "choice", [["city", "size", "rooms"], [4, 1, 3], np.ones(6) == [0, 1, 0, 1, 1, 0]]
)
def test_categorical_features_by_name_position_or_mask(choice):
    model = SilvicRegressor(n_estimators=1, categorical_features=choice).fit(FRAME, Y)
    assert np.flatnonzero(model.is_categorical_).tolist() == [1, 3, 4]


def test_thousands_of_levels_keep_their_signal():
    rng = np.random.default_rng(0)
    item = rng.integers(3000, size=70_000)
    y = rng.normal(size=3000)[item] + 0.5 * rng.normal(size=70_000)
    X = (item * 1_000_003)[:, None]
    model = SilvicRegressor(categorical_features=[0]).fit(X[:60_000], y[:60_000])
    # The noise alone would allow 0.8.
    assert model.score(X[60_000:], y[60_000:]) > 0.7


@pytest.mark.parametrize("columns", [FRAME.columns[::-1], FRAME.columns[1:]])
def test_other_columns_are_refused(columns, clean):
    with pytest.raises(ValueError, match="feature names should match"):
        clean.predict(FRAME[columns])


def test_unused_categories_need_not_be_numbers():
    numbers = pd.DataFrame({"k": np.arange(600) % 4})
    levels = numbers.astype(pd.CategoricalDtype([0, 1, 2, 3, "n/a"]))
    model = SilvicRegressor(n_estimators=3).fit(numbers, numbers.k)
    for n_rows in (2, 600):
        found = model.predict(levels[:n_rows])
        np.testing.assert_array_equal(found, model.predict(numbers[:n_rows]))
