"""Dates and text give features of their own, whatever form they come in."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from support.core import model_bytes
from support.data import mixed_frame, numerical, with_raw_columns
from support.kinds import KINDS, for_each, scores

from sklearn_silvic import SilvicRegressor, load_model
from sklearn_silvic.lightgbm import LGBMRegressor

pytestmark = pytest.mark.filterwarnings("ignore:To predict with this model, LightGBM needs")

FRAME, Y = mixed_frame(600)
RAW = with_raw_columns(FRAME)
PARTS = ["minute", "hour", "weekday", "day of month", "month", "day of year"]


def fit(X, y=None, **parameters):
    y = np.sin(np.arange(len(X))) if y is None else y
    return SilvicRegressor(**{"n_estimators": 10} | parameters).fit(X, y)


def titles(model):
    return model._model.schema.feature_titles()


def features(model, X):
    matrix = model.to_features(X)
    return pd.DataFrame(getattr(matrix, "toarray", lambda: matrix)(), columns=titles(model))


def hourly(n=4000):
    rng, when = np.random.default_rng(0), pd.date_range("2023-01-02", periods=n, freq="h")
    X = pd.DataFrame({"when": when, "price": rng.normal(size=n).round(3)})
    return X, X.price + 10 * (when.day_of_week >= 5) + 8 * (when.hour >= 12) + rng.normal(size=n)


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin", "Australia/Lord_Howe", "+05:45"])
def test_calendar_parts_are_those_of_pandas_in_the_zone_of_fit(zone):
    seconds = np.random.default_rng(0).integers(-1e8, 2e9, 3000)
    changes = 1_635_642_000 + np.arange(-4, 4) * 1800  # the end of Berlin's summer time
    moments = pd.Series(pd.to_datetime([*changes, *seconds], unit="s", utc=True)).dt.tz_convert(
        zone
    )
    moments = moments.mask(moments.index == 9)
    model = fit(moments.to_frame("t"))
    own = moments.dt
    hour = own.hour + own.minute / 60 + own.second / 3600
    leap_day = (own.month > 2) & ~own.is_leap_year
    expected = np.c_[
        own.minute, hour, own.day_of_week, own.day, own.month, own.day_of_year + leap_day
    ]
    given = (moments.dt.tz_convert("America/Lima") if zone else moments).to_frame("t")
    for n in (8, len(given)):
        found = features(model, given[:n])[[f"t: {part}" for part in PARTS]]
        np.testing.assert_allclose(found, expected[:n], rtol=2e-7)


@pytest.mark.parametrize(
    ("step", "n", "parts"),
    [
        ("h", 20, []),
        ("h", 100, ["hour"]),
        ("10min", 2000, ["minute", "hour", "weekday"]),
        ("D", 100, ["weekday", "day of month"]),
        ("MS", 60, ["weekday", "month", "day of year"]),
    ],
)
def test_only_parts_that_vary_and_recur(step, n, parts):
    model = fit(pd.DataFrame({"t": pd.date_range("2024-01-01", periods=n, freq=step)}))
    assert titles(model) == ["t", *(f"t: {part}" for part in parts)]


def test_the_following_weeks_are_forecast():
    X, y = hourly()
    assert SilvicRegressor().fit(X[:3500], y[:3500]).score(X[3500:], y[3500:]) > 0.95


def test_a_date_with_a_monotone_constraint_gives_no_parts():
    X, y = hourly()
    assert titles(fit(X, y, monotone_constraints={"when": 1})) == ["when", "price"]


@pytest.mark.parametrize("read", [pd.read_csv, lambda f: pl.read_csv(f, infer_schema_length=None)])
@pytest.mark.parametrize("ends", ["\n", "\r\n"])
def test_a_csv_with_a_stray_cell_gives_the_model_of_the_clean_table(read, ends):
    X, y = hourly()
    X.loc[7] = None
    raw = read(io.StringIO(X.to_csv(index=False, na_rep="?", lineterminator=ends)))
    model, clean = fit(raw, y), fit(X, y)
    assert model_bytes(model) == model_bytes(clean)
    for own in (raw, X):
        np.testing.assert_array_equal(model.predict(own), clean.predict(own))


def test_cells_that_may_be_numbers_in_another_spelling_are_named():
    X = pd.DataFrame({"amount": ["1,200", *Y[1:].astype(str)]})
    with pytest.warns(
        UserWarning, match="'amount' is read as numbers, but has cells such as '1,200'"
    ):
        fit(X, Y)


@pytest.mark.parametrize(("column", "word"), [("when", "tomorrow"), ("price", "free")])
def test_a_word_among_numbers_or_dates_is_named(column, word):
    X, y = hourly()
    X = X.astype(str)
    model, row = fit(X, y), X[:1].assign(**{column: word})
    for call in (
        lambda: model.predict(row),
        lambda: model.predict(row.iloc[0].to_dict()),
        lambda: fit(pd.concat([row, X[1:]]), y),
    ):
        with pytest.warns(UserWarning, match=f"'{column}' is read as .* such as '{word}'"):
            call()


def test_codes_stay_a_category_too():
    rooms = np.array(["1", "2", "3", "4", "5"])[np.arange(600) % 5]
    model = fit(pd.DataFrame({"rooms": rooms}))
    assert model.is_categorical_.tolist() == [True]
    found = features(model, pd.DataFrame({"rooms": ["2", "7"]}))
    np.testing.assert_array_equal(found["rooms: value"], [2, 7])
    assert found.rooms.isna().tolist() == [False, True]


def test_words_are_those_of_count_vectorizer():
    rng = np.random.default_rng(0)
    texts = [", ".join(f"Wörd{k}" for k in rng.geometric(0.1, 4)) + "!" for _ in range(600)]
    X = pd.DataFrame({"t": texts})
    oracle = CountVectorizer(binary=True, min_df=5).fit(texts)
    found = features(fit(X), X).filter(like="has")
    wanted = [f't: has "{word}"' for word in oracle.get_feature_names_out()]
    assert sorted(found) == sorted(wanted)
    np.testing.assert_array_equal(found[wanted], oracle.transform(texts).toarray())


@pytest.mark.parametrize(
    ("good", "bad", "space"),
    [
        ("хорошо", "плохо", " "),
        ("अच्छा", "बुरा", " "),
        ("很好", "太差", ""),
        ("👍", "👎", ""),
        ("Straße", "Weg", "\n"),
    ],
)
def test_any_script(good, bad, space):
    y = np.arange(400) % 2
    X = pd.DataFrame(
        {"t": [f"的{space}{good if k else bad}{space}了 {i}" for i, k in enumerate(y)]}
    )
    model = fit(X, y, n_estimators=60)
    later = [{"t": own.upper()} for own in (bad, good)]
    np.testing.assert_allclose(model.predict(later), [0, 1], atol=0.01)


def test_text_features_names_a_column_of_few_texts():
    X = pd.DataFrame({"t": ["red car", "blue car", "red bus"] * 50})
    assert titles(fit(X)) == ["t"]
    model = fit(X, [1, 0, 1] * 50, text_features=["t"], derive_features=False)
    assert 't: has "red"' in titles(model)


def test_a_rare_word_is_never_stored():
    X = RAW.assign(note=RAW.note + np.where(RAW.index < 4, " by Zebulon", ""))
    model = fit(X, Y, word_model=True, level_statistics=True)
    for stored in (pickle.dumps(model), model.model_to_string().encode()):
        assert b"young" in stored
        assert b"ebulon" not in stored


@pytest.mark.filterwarnings("ignore:Check these columns")
def test_nothing_is_derived_if_that_is_turned_off_or_in_the_drop_in():
    assert titles(fit(RAW, Y, derive_features=False)) == list(RAW)
    X = RAW[["note", "decade", "seen"]].astype({"note": "category", "decade": "category"})
    assert LGBMRegressor(n_estimators=2).fit(X, Y).booster_.num_feature() == 3
    X, y = numerical(300)
    assert model_bytes(fit(X, y)) == model_bytes(fit(X, y, derive_features=False))


@for_each(KINDS)
def test_json_is_served(kind):
    model = kind.fit(RAW, kind.target(Y), n_estimators=10)
    rows = json.loads(RAW[:40].to_json(orient="records", date_format="iso"))
    expected = scores(model, RAW[:40])
    np.testing.assert_array_equal(scores(model, rows), expected)
    np.testing.assert_array_equal(scores(model, pd.DataFrame(rows)), expected)
    np.testing.assert_array_equal(np.concatenate([scores(model, row) for row in rows]), expected)


def test_a_number_as_text_is_served():
    model = fit(FRAME, Y)
    texts = FRAME.assign(age=FRAME.age.map(repr))
    np.testing.assert_array_equal(model.predict(texts), model.predict(FRAME))
    assert model.predict(texts.to_dict("records")[0]) == model.predict(FRAME[:1])


def test_an_id_is_marked_without_listing_the_text_columns():
    model = fit(
        FRAME[["age", "city"]].assign(id=np.arange(600) % 7), Y, categorical_features=["id"]
    )
    assert model.is_categorical_.tolist() == [False, True, True]


def test_credit_stays_with_the_columns():
    X, y = hourly()
    model = fit(X, y, importance_type="gain")
    table = model.trees_to_dataframe()
    assert {"when: weekday", "when: hour"} <= set(table.split_feature)
    gains = table.groupby(table.split_feature.str.partition(":")[0]).split_gain.sum()
    gains = gains.reindex(X.columns, fill_value=0)
    np.testing.assert_allclose(
        model.feature_importances_ / model.feature_importances_.sum(), gains / gains.sum(), 1e-6
    )
    theirs = model.to_lightgbm().predict(model.to_features(X[:50]), pred_contrib=True)
    by_column = np.c_[theirs[:, 0] + theirs[:, 2:-1].sum(axis=1), theirs[:, 1], theirs[:, -1]]
    np.testing.assert_allclose(model.predict_contributions(X[:50]), by_column, atol=1e-9)


def test_interaction_constraints_cover_a_columns_features():
    X, y = hourly()
    model = fit(X, y * X.price, interaction_constraints=[["when"], ["price"]])
    rise = model.predict(X.assign(price=1)) - model.predict(X.assign(price=-1))
    assert np.ptp(rise) < 1e-9 < abs(rise[0])


@pytest.mark.parametrize("learned", [False, True])
def test_lightgbm_reads_the_matrix_and_load_model_the_table(learned, tmp_path):
    model = fit(RAW, Y, n_estimators=30, level_statistics=learned, word_model=learned)
    later = with_raw_columns(mixed_frame(200, seed=1)[0])
    expected = model.predict(later)
    np.testing.assert_allclose(model.to_lightgbm().predict(model.to_features(later)), expected)
    with pytest.warns(UserWarning, match=r"to_features\(X\)"):
        model.save_model(tmp_path / "model.txt")
    for loaded in (load_model(tmp_path / "model.txt"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(loaded.predict(later), expected, rtol=1e-12)


@pytest.mark.parametrize("learned", [False, True])
def test_warm_starts_and_threads_give_the_same_bytes(learned):
    settings = {"level_statistics": learned, "word_model": learned}
    model = fit(RAW, Y, n_estimators=4, warm_start=True, n_jobs=1, **settings)
    model.set_params(n_estimators=10).fit(RAW, Y)
    assert model_bytes(model) == model_bytes(fit(RAW, Y, n_jobs=2, **settings))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("texts", [["a", "b"], ["1", "2"], ["2024-01-01", "2024-03-01"]])
def test_a_few_rows_of_text_with_a_gap(convert, texts):
    X = convert({"t": [*texts, None] * 10})
    model = fit(X, [0, 1, 2] * 10, n_estimators=100)
    np.testing.assert_allclose(model.predict(X[:3]), [0, 1, 2], atol=0.01)


@pytest.mark.parametrize(
    "spell",
    [
        lambda k: str(89014103211118510000 + k),
        "{:05}".format,
        str,
        lambda k: f"{k % 25}.{k // 25}",
        lambda k: ["free", "unlimited"][k % 2] if k < 30 else str(k + 0.5),
    ],
    ids=["long", "leading zeros", "whole", "versions", "frequent words"],
)
def test_text_that_numbers_would_lose_stays_categorical_too(spell):
    X = pd.DataFrame({"t": [spell(k % 400) for k in range(2000)]})
    assert set(fit(X).categories_["t"]) == set(X.t)


@pytest.mark.parametrize(
    ("fitted", "given"), [("2024-01-{:02}", "2024-01-{:02}T00:00:00.000"), ("{}.0", " {}")]
)
def test_a_code_in_another_spelling_is_the_same(fitted, given):
    days = np.arange(600) % 20 + 1
    X, other = (pd.DataFrame({"t": list(map(own.format, days))}) for own in (fitted, given))
    model = fit(X, days % 2)
    np.testing.assert_array_equal(model.predict(other), model.predict(X))
    assert model.predict({"t": other.t[0]}) == model.predict(X[:1])


def test_a_batch_of_only_unknown_codes_is_named():
    model = fit(pd.DataFrame({"t": ["1", "2"] * 50}))
    with pytest.warns(UserWarning, match="only levels that the model doesn't know"):
        model.predict(pd.DataFrame({"t": ["3"] * 50}))


@pytest.mark.parametrize("dtype", [str, "category"])
def test_a_rare_text_is_not_stored_either(dtype):
    X = RAW.assign(note=RAW.note.mask(RAW.index < 2, "call Zebulon").astype(dtype))
    assert b"ebulon" not in pickle.dumps(fit(X, Y))


def test_words_that_are_mostly_digits_are_named():
    X = pd.DataFrame({"weight": [f"{own:.2f} kg" for own in FRAME.age]})
    with pytest.warns(UserWarning, match="'weight' is read as free text, but most of its words"):
        fit(X)


def test_one_stray_time_zone_does_not_lose_a_column():
    X, y = hourly()
    X = X.assign(when=X.when.astype(str) + np.where(X.index == 7, "Z", ""))
    with pytest.warns(UserWarning, match="'when' is read as dates, but has cells such as '2023"):
        assert fit(X, y, n_estimators=50).score(X, y) > 0.9
