"""Ordered categories, the codes of levels, and the levels that a warm start adds."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.core import model_bytes

from sklearn_silvic import SilvicRegressor, from_lightgbm, load_model

RANKS = np.random.default_rng(0).integers(40, size=600)
GRADES = [f"g{i}" for i in range(40)]  # which sort in another order
ORDERED = pd.DataFrame({"grade": pd.Categorical.from_codes(RANKS, GRADES, ordered=True)})
Y = RANKS / 7 + np.random.default_rng(1).normal(size=600)


def fit(X, y=Y, **parameters):
    return SilvicRegressor(**{"n_estimators": 10} | parameters).fit(X, y)


def stored_copies(model, folder):
    model.save_model(folder / "model.txt")
    return load_model(folder / "model.txt"), pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("choice", ["from_dtype", None])
@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame, pa.table, lambda f: pa.table(f).to_pandas(types_mapper=pd.ArrowDtype)],
    ids=["pandas", "Arrow", "Arrow-backed"],
)
def test_an_ordered_category_is_split_as_its_ranks_are(convert, choice):
    model = fit(convert(ORDERED), monotone_constraints=[1], categorical_features=choice)
    assert model_bytes(model) == model_bytes(fit(RANKS[:, None], monotone_constraints=[1]))
    assert (model.is_categorical_.tolist(), model.categories_) == ([False], {"grade": GRADES})


def test_ordered_levels_are_matched_by_value_and_unknown_ones_are_missing():
    X = ORDERED.mask(RANKS[:, None] % 9 == 0)
    model = fit(X)
    reversed_order = X.grade.cat.reorder_categories(GRADES[::-1]).to_frame()
    for other in (reversed_order, X.astype(object), X.astype(object).fillna("new")):
        np.testing.assert_array_equal(model.predict(other), model.predict(X))
    root, left = model.trees_to_dataframe()[:2].itertuples()
    n_missing = X.grade.isna().sum() * (root.missing_direction == "left")
    assert (X.grade <= root.threshold).sum() + n_missing == left.count


def test_naming_an_ordered_category_drops_its_order():
    named = fit(ORDERED, categorical_features=["grade"])
    assert model_bytes(named) == model_bytes(fit(ORDERED.astype(str)))


def test_ordered_numbers_that_are_declared_not_categorical_stay_numbers():
    X = pd.DataFrame({"k": pd.Categorical(10 * RANKS, ordered=True)})
    model, between = fit(X, categorical_features=None), pd.DataFrame({"k": [205.5]})
    assert model.predict(between) == fit(X.astype(int)).predict(between)


def test_lightgbm_reads_an_ordered_category_as_we_do(tmp_path):
    X = ORDERED.assign(shop=pd.Categorical(RANKS % 3))
    model = fit(X, Y + RANKS % 3)
    np.testing.assert_allclose(model.to_lightgbm().predict(X), model.predict(X))
    for loaded in stored_copies(model, tmp_path):
        np.testing.assert_allclose(loaded.predict(X.astype({"grade": str})), model.predict(X))


@pytest.mark.parametrize("categories", ["abcde", "edcba", "cxaebd"])
def test_exported_codes_are_the_frames_own(categories, tmp_path):
    values = pd.Categorical(["a"] + ["b", "c", "d"] * 200, list(categories))
    X, codes = pd.DataFrame({"c": values}), values.codes[:, None].astype(float)
    model = fit(X, 10.0 * codes[:, 0])
    np.testing.assert_allclose(model.to_lightgbm().predict(codes), model.predict(X))
    for own in (model, *stored_copies(model, tmp_path)):
        assert own.categories_ == {"c": list(categories)}
        np.testing.assert_allclose(own.predict(X), model.predict(X))


def test_beyond_a_thousand_levels_the_rare_ones_stay_out():
    X = pd.DataFrame({"c": pd.Categorical([f"id{i}" for i in range(1000)] + ["x", "y"] * 600)})
    model = fit(X, (X.c == "y") * 1.0)
    assert model.categories_ == {"c": ["x", "y"]}
    with pytest.warns(UserWarning, match="'c'. Those codes differ from the frame's own"):
        booster = model.to_lightgbm()
    assert "id7" not in booster.model_to_string()
    np.testing.assert_allclose(booster.predict([[0], [1]]), model.predict(X[-2:]))


SHOPS = np.arange(1200) % 4
SALES = np.array([0, 1, 5, -5.0])[SHOPS]
SHOP_FORMS = {
    "text": lambda k: pd.DataFrame({"shop": np.array(list("bdac"))[k]}),
    "category": lambda k: pd.DataFrame({"shop": pd.Categorical(np.array(list("bdac"))[k])}),
    "integers": lambda k: pd.DataFrame({"shop": np.array([2, 9, 0, 5])[k]}),
    "ordered": lambda k: pd.DataFrame(
        {"shop": pd.Categorical(np.array(list("bdac"))[k], ordered=True)}
    ),
}


@pytest.mark.filterwarnings("ignore:To predict with this model")
@pytest.mark.parametrize("form", SHOP_FORMS)
def test_a_warm_start_learns_new_levels_and_keeps_the_old(form, tmp_path):
    first, X = SHOP_FORMS[form](SHOPS[SHOPS < 2]), SHOP_FORMS[form](SHOPS)
    choice = ["shop"] if form == "integers" else "from_dtype"
    model = fit(first, SALES[SHOPS < 2], warm_start=True, categorical_features=choice)
    before = model.predict(first)
    model.set_params(n_estimators=100).fit(X, SALES)
    np.testing.assert_array_equal(list(model.staged_predict(first))[9], before)
    np.testing.assert_allclose(model.predict(X), SALES, atol=0.01)
    for loaded in stored_copies(model, tmp_path):
        np.testing.assert_allclose(loaded.predict(X), model.predict(X), atol=1e-12)
    codes = X.shop if form == "integers" else X.shop.map(model.categories_["shop"].index)
    found = model.to_lightgbm().predict(np.array(codes, float)[:, None])
    np.testing.assert_allclose(found, model.predict(X), atol=1e-12)


def test_a_warm_start_adds_levels_to_a_model_from_lightgbm():
    first, X = (SHOP_FORMS["category"](k) for k in (SHOPS[SHOPS < 2], SHOPS))
    theirs = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(first, SALES[SHOPS < 2])
    model = from_lightgbm(theirs).set_params(warm_start=True, n_estimators=100).fit(X, SALES)
    for own in (model, model.to_lightgbm()):
        np.testing.assert_allclose(own.predict(X), SALES, atol=0.01)


@pytest.mark.parametrize(
    ("forms", "message"), [(("ordered", "text"), "order"), (("text", "integers"), "one form")]
)
def test_new_levels_that_a_warm_start_cannot_place_are_refused(forms, message):
    first, second = (SHOP_FORMS[form] for form in forms)
    model = fit(first(SHOPS[SHOPS < 2]), SALES[SHOPS < 2], warm_start=True)
    with pytest.raises(ValueError, match=f"Column 'shop' .* {message}"):
        model.fit(second(SHOPS), SALES)


def ordered(levels):
    return pd.DataFrame({"c": pd.Categorical(list(levels) * 30, list(levels), ordered=True)})


@pytest.mark.parametrize(
    ("second", "whole"),
    [("cde", "abcde"), ("cba", "abc"), ("def", None), ("cbx", None), ("bx", None)],
)
def test_orders_are_joined_only_where_that_is_clear(second, whole):
    model = fit(ordered("abc"), range(90), warm_start=True)
    if whole is None:
        with pytest.raises(ValueError, match="order of its levels is not clear"):
            model.fit(ordered(second), range(30 * len(second)))
    else:
        assert model.set_params(n_estimators=50).fit(ordered(second), range(90)).categories_ == {
            "c": list(whole)
        }


def test_ordered_arrow_chunks_and_intervals():
    chunks = pa.concat_tables([pa.table(ordered(own)) for own in ("cde", "abc")])
    assert fit(chunks, range(180)).categories_ == {"c": list("abcde")}
    X = pd.DataFrame({"c": pd.cut(Y, 9)})
    settings = {"early_stopping": True, "scoring": "r2"}
    assert model_bytes(fit(pa.table(X), **settings)) == model_bytes(fit(X, **settings))
