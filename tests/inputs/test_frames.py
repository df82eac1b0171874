"""X as pandas, polars and Arrow tables, and categorical features."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.core import model_bytes
from support.data import mixed_frame
from support.kinds import KINDS, ORDINARY, for_each, scores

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
    "flags as objects": lambda f: f.assign(owner=f.owner.astype("boolean").astype(object)),
    "polars to Arrow-backed": lambda f: (
        to_polars(f, pl.Categorical).to_arrow().to_pandas(types_mapper=pd.ArrowDtype)
    ),
    "128-bit integers": lambda f: pl.from_pandas(f).cast({"rooms": pl.Int128}),
    "sparse columns": lambda f: f.astype(
        dict.fromkeys(["age", "income", "rooms", "owner"], pd.SparseDtype(float, 0))
    ),
    "shuffled index": lambda f: f.set_axis(f.index[::-1]),
    "polars strings": lambda f: to_polars(f, pl.String),
    "polars categorical": lambda f: to_polars(f, pl.Categorical),
    "polars enum": lambda f: to_polars(f, pl.Enum(CITIES[::-1])),
    "Arrow": lambda f: pa.Table.from_pandas(f, preserve_index=False),
    "Arrow chunks": chunked_arrow,
}


def fit(kind, X):
    """Fewer rows spare an Auto estimator its search."""
    n_rows = 190 if kind.is_auto else 600
    return kind.fit(X[:n_rows], kind.target(Y[:n_rows]), n_estimators=10, min_data_per_group=10)


@cache
def clean_fit(kind):
    return fit(kind, FRAME)


@for_each(KINDS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_predictions(kind, form):
    X, clean = FORMS[form](FRAME), clean_fit(kind)
    model = fit(kind, X)
    is_categorical = getattr(model, "best_estimator_", model).is_categorical_
    assert is_categorical.tolist() == [False, True, False, True, False, False]
    assert model.feature_names_in_.tolist() == FRAME.columns.tolist()
    assert model_bytes(model) == model_bytes(clean)
    np.testing.assert_array_equal(scores(clean, X), scores(clean, FRAME))


@for_each([kind for kind in KINDS if kind.is_auto])
def test_a_search_for_settings_is_the_same_on_another_form(kind):
    other = to_polars(FRAME, pl.Enum(CITIES[::-1]))
    assert len({model_bytes(kind.fit(X, kind.target(Y))) for X in (FRAME, other)}) == 1


@for_each(ORDINARY)
def test_an_unseen_level_is_missing(kind):
    X = FRAME[["age", "city"]]
    model = kind.fit(X, kind.target(Y), n_estimators=10, min_data_per_group=10)
    with pytest.warns(UserWarning, match="'city' has only levels that the model doesn't know"):
        unseen = scores(model, X.assign(city="elsewhere"))
    np.testing.assert_array_equal(unseen, scores(model, X.assign(city=None)))
    assert not np.array_equal(unseen, scores(model, X))


@for_each(KINDS)
@pytest.mark.parametrize("levels", [[10, 20, 30], [-5, 0, 2**40], [0.25, 0.5, 7]])
def test_levels_are_matched_by_value(kind, levels):
    X = pd.DataFrame({"a": pd.Categorical(levels * 30)})
    model = kind.fit(X, kind.target(np.array([5, 1, 2] * 30)))
    expected = scores(model, X[:3])
    assert expected[0] > expected[2] >= expected[1]
    for i, level in enumerate(levels):
        for column in (pd.Categorical([level], levels[::-1]), pd.Categorical([level]), [level]):
            assert scores(model, pd.DataFrame({"a": column})) == expected[i]
    with pytest.warns(UserWarning, match="valid feature names"):
        np.testing.assert_array_equal(scores(model, np.c_[levels].astype(float)), expected)


@for_each(KINDS)
@pytest.mark.parametrize("categorical", [None, ["flag"]])
@pytest.mark.parametrize("dtype", [object, "boolean", "category", "bool[pyarrow]", "polars"])
def test_false_is_not_missing(kind, categorical, dtype):
    values = {"flag": [False, True, None] * 40}
    X = pl.DataFrame(values) if dtype == "polars" else pd.DataFrame(values, dtype=dtype)
    y = kind.target(np.array([0, 1, 2.5] * 40))
    false, _, missing = scores(kind.fit(X, y, categorical_features=categorical), X[:3])
    assert false < missing


@pytest.mark.parametrize(("fitted", "given"), [("f8", "f4"), ("f4", "f8")])
def test_fractions_are_the_same_levels_in_float32(fitted, given):
    X, y = np.tile([[0.1], [0.2], [0.3]], (30, 1)), [5, 1, 2] * 30
    model = SilvicRegressor(categorical_features=[0]).fit(X.astype(fitted), y)
    np.testing.assert_allclose(model.predict(X.astype(given)), y, atol=1e-3)


@pytest.mark.parametrize("n_texts", [1, 30, 59])
def test_a_level_as_both_a_number_and_text_is_one_whatever_their_counts(n_texts):
    X = pd.DataFrame({"a": ["1"] * n_texts + [1] * (60 - n_texts) + ["X"] * 60})
    model = SilvicRegressor().fit(X, [0] * 60 + [1] * 60)
    assert list(map(str, model.categories_["a"])) == ["1", "X"]
    np.testing.assert_allclose(model.predict(X), [0] * 60 + [1] * 60, atol=0.01)


@pytest.mark.parametrize("forms", [("1", 1), (1, "1"), ("1", 1.0), ("0.5", 0.5), (True, "true")])
def test_a_level_as_a_number_here_and_as_text_there_is_the_same(forms):
    fitted, given = (pd.DataFrame({"a": [one, "X"] * 30}) for one in forms)
    model = SilvicRegressor(categorical_features=["a"]).fit(
        fitted.assign(a=[*fitted.a[:-20], *[None] * 20]), [0, 1] * 20 + [5] * 20
    )
    for X in (given, given[:2].to_dict("records")):
        np.testing.assert_allclose(model.predict(X)[:2], [0, 1], atol=0.01)


def test_a_number_that_two_levels_spell_is_refused():
    model = SilvicRegressor(categorical_features=["a"]).fit(
        pd.DataFrame({"a": ["1", "01"] * 30}), Y[:60]
    )
    for X in ({"a": 1}, pd.DataFrame({"a": [1] * 50})):
        with pytest.raises(ValueError, match="holds 1, which could be the level '01' or '1'"):
            model.predict(X)


@for_each(KINDS)
def test_rows_as_lists_keep_their_numbers(kind):
    rows = FRAME.fillna({"city": "none"}).to_numpy()[:190]
    y = kind.target(Y[:190])
    model, clean = (kind.fit(X, y, categorical_features=[1, 3]) for X in (rows.tolist(), rows))
    np.testing.assert_array_equal(scores(model, rows.tolist()), scores(clean, rows))


@for_each(KINDS)
def test_numbers_in_place_of_text_levels_are_refused(kind):
    with pytest.raises(ValueError, match="'city' of X holds values such as 3"):
        clean_fit(kind).predict(FRAME.assign(city=3))


@for_each(KINDS)
def test_any_column_names_come_back(kind):
    names = ["a, b", "[0]", '"q"', " ", "line\r\nbreak", "都市"]
    X = FRAME.set_axis(names, axis=1)
    model = fit(kind, X)
    assert model.feature_names_in_.tolist() == names
    np.testing.assert_array_equal(scores(model, X), scores(clean_fit(kind), FRAME))


@pytest.mark.parametrize(
    "choice", [["city", "size", "rooms"], [4, 1, 3], np.ones(6) == [0, 1, 0, 1, 1, 0]]
)
def test_categorical_features_by_name_position_or_mask(choice):
    model = SilvicRegressor(n_estimators=1, categorical_features=choice).fit(FRAME, Y)
    assert np.flatnonzero(model.is_categorical_).tolist() == [1, 3, 4]


@for_each(KINDS)
@pytest.mark.parametrize(
    ("columns", "message"),
    [(FRAME.columns[::-1], "in the same order"), (FRAME.columns[1:], "now missing:\n- age")],
)
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_other_columns_are_refused(kind, columns, message, convert):
    with pytest.raises(ValueError, match=message):
        clean_fit(kind).predict(convert(FRAME[columns]))


def test_unused_categories_need_not_be_numbers():
    numbers = pd.DataFrame({"k": np.arange(600) % 4})
    levels = numbers.astype(pd.CategoricalDtype([0, 1, 2, 3, "n/a"]))
    model = SilvicRegressor(n_estimators=3).fit(numbers, numbers.k)
    for n_rows in (2, 600):
        found = model.predict(levels[:n_rows])
        np.testing.assert_array_equal(found, model.predict(numbers[:n_rows]))
