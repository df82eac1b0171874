"""Dates, times and durations are ordered numbers, whatever their unit, zone or library."""

import datetime as dt
import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from support.core import model_bytes

from sklearn_silvic import SilvicRegressor, load_model
from sklearn_silvic.plotting import plot_tree

STEPS = np.random.default_rng(0).integers(-350, 350, size=400).astype(float)
Y = np.sin(STEPS / 60)
STEPS[::19] = np.nan
DAYS = pd.Series(pd.to_timedelta(STEPS, "D"))
SPANS = pd.Series(pd.to_timedelta(STEPS * 1234, "ms"))
DATES = pd.Timestamp("2024-01-01") + DAYS
# Each with the seconds that it stands for.
COLUMNS = {
    "dates": (DATES, 1_704_067_200 + 86_400 * STEPS),
    "moments": (
        pd.Timestamp("1970-01-01") + SPANS,
        STEPS * 1234 // 1000 + STEPS * 1234 % 1000 / 1e3,
    ),
    "aware": (DATES.dt.tz_localize("Asia/Tokyo"), 1_704_067_200 - 9 * 3600 + 86_400 * STEPS),
    "durations": (DAYS, 86_400 * STEPS),
}
FORMS = {
    "ms": lambda own: own.dt.as_unit("ms").to_frame("t"),
    "ns": lambda own: own.dt.as_unit("ns").to_frame("t"),
    "objects": lambda own: own.astype(object).to_frame("t"),
    "Arrow-backed": lambda own: pa.table({"t": own}).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda own: pa.table({"t": own.dt.as_unit("us")}),
    "polars": lambda own: pl.from_pandas(own.to_frame("t")),
    "dicts": lambda own: pa.table({"t": own.dt.as_unit("us")}).to_pylist(),
}


def fit(X, **parameters):
    return SilvicRegressor(n_estimators=5, min_child_samples=5, **parameters).fit(X, Y)


def assert_reads_as(X, seconds):
    model, oracle = fit(X, derive_features=False, max_bin=255), fit(seconds[:, None], max_bin=255)
    assert model_bytes(model) == model_bytes(oracle)
    for n in (3, len(Y)):
        np.testing.assert_array_equal(model.predict(X[:n]), oracle.predict(seconds[:n, None]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", COLUMNS)
def test_every_form_is_read_as_its_seconds(name, form):
    column, seconds = COLUMNS[name]
    assert_reads_as(FORMS[form](column), seconds)


@pytest.mark.parametrize(
    "X",
    [
        DATES.to_numpy().astype("M8[D]")[:, None],
        np.ma.masked_array(DATES.fillna(DATES[1]).to_numpy(), DATES.isna())[:, None],
        DATES.dt.date.to_frame("t"),
        DATES.dt.to_period("D").to_frame("t"),
        pa.table(DATES.dt.to_period("D").to_frame("t")),
        pa.table({"t": pa.array(DATES).cast("date32")}),
        pl.DataFrame({"t": DATES}).cast(pl.Date),
    ],
    ids=["array", "masked", "objects", "periods", "Arrow periods", "Arrow", "polars"],
)
def test_a_day_is_its_midnight(X):
    assert_reads_as(X, COLUMNS["dates"][1])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_times_of_day(convert):
    minutes = STEPS + 400
    times = [None if np.isnan(m) else dt.time(*divmod(int(m), 60)) for m in minutes]
    assert_reads_as(convert({"t": times}), 60 * minutes)


def test_the_zone_does_not_matter():
    X = COLUMNS["aware"][0].to_frame("t")
    model = fit(X)
    elsewhere = X.t.dt.tz_convert("America/Lima").to_frame()
    np.testing.assert_array_equal(model.predict(elsewhere), model.predict(X))


@pytest.mark.parametrize("form", ["ns", "objects", "polars", "dicts"])
@pytest.mark.parametrize("names", [("dates", "aware"), ("aware", "dates"), ("dates", "durations")])
def test_another_kind_of_time_is_refused(names, form):
    fitted, given = (FORMS[form](COLUMNS[name][0]) for name in names)
    for n in (2, 100):
        with pytest.raises(ValueError, match=r"Column 't' of X holds d.* but the model reads it"):
            fit(fitted).predict(given[:n])


def test_dates_and_numbers_do_not_mix():
    dates, numbers = DATES.to_frame("t"), pd.DataFrame({"t": STEPS})
    with pytest.raises(ValueError, match="'t' of X holds numbers, but the model reads it as dates"):
        fit(dates).predict(numbers)
    with pytest.raises(ValueError, match="'t' of X holds dates, but the model reads it as numbers"):
        fit(numbers).predict(dates)
    for matrix in (np.ones((2, 1)), sparse.csr_array(np.ones((2, 1)))):
        with pytest.raises(ValueError, match="0 of X holds numbers"):
            fit(dates.to_numpy()).predict(matrix)
    with pytest.raises(ValueError, match="'t' of X mixes dates and numbers"):
        fit(dates.astype(object).fillna(0))


@pytest.mark.parametrize("missing", [None, np.nan, pd.NaT, pd.NA])
def test_a_missing_value_has_no_kind(missing):
    X = COLUMNS["aware"][0].to_frame("t")
    model = fit(X)
    for row in (pd.DataFrame({"t": [missing]}), {"t": missing}):
        assert model.predict(row) == model.predict(X[:1])


@pytest.mark.parametrize("form", FORMS)
def test_dates_as_levels_match_in_every_form(form):
    days = DATES.dt.to_period("M").dt.start_time
    model = fit(days.dt.date.to_frame("t"), categorical_features=["t"])
    expected = model.predict(days.dt.date.to_frame("t"))
    assert len(set(expected)) > 4
    np.testing.assert_array_equal(model.predict(FORMS[form](days)), expected)


@pytest.mark.parametrize("name", COLUMNS)
def test_thresholds_are_shown_as_the_column_is(name):
    column = COLUMNS[name][0].fillna(COLUMNS[name][0][1])
    model = fit(column.to_frame("t"), derive_features=False)
    root, left = model.trees_to_dataframe()[:2].itertuples()
    assert (column <= root.threshold).sum() == left.count
    kind = pd.Timedelta if name == "durations" else pd.Timestamp
    captions = [text.get_text() for text in plot_tree(model, ax=Figure().subplots()).texts]
    assert kind(captions[-1].partition("≤ ")[2].removesuffix(" or missing")) == root.threshold


def test_stored_models_still_read_dates(tmp_path):
    X = DATES.to_frame("t")
    model = fit(X, derive_features=False)
    with pytest.warns(UserWarning, match="in seconds, .* 't'"):
        model.save_model(tmp_path / "model.txt")
    with pytest.warns(UserWarning, match="in seconds"):
        booster = model.to_lightgbm()
    np.testing.assert_allclose(booster.predict(COLUMNS["dates"][1][:, None]), model.predict(X))
    for loaded in (load_model(tmp_path / "model.txt"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(loaded.predict(X), model.predict(X))
        with pytest.raises(ValueError, match="holds numbers"):
            loaded.predict(X.assign(t=1))


@pytest.mark.parametrize("n", [1, 50])
def test_the_hour_that_repeats_at_the_end_of_summer_time(n):
    first = dt.datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    rows = [{"t": first}, {"t": first.replace(fold=1)}]
    model = SilvicRegressor().fit(rows * 30, [0, 1] * 30)
    for X in (rows * n, pd.DataFrame(rows * n, dtype=object)):
        np.testing.assert_allclose(model.predict(X), [0, 1] * n, atol=0.01)


def test_dates_in_another_spelling_are_named_as_text():
    with pytest.raises(ValueError, match=r"'t' of X holds text.* the model reads it as dates"):
        fit(DATES.to_frame("t")).predict({"t": "03/04/2024"})


def test_later_dates_do_not_share_the_luck_of_the_last_few_hours():
    X = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=20_000, freq="min")})
    y = np.random.default_rng(0).normal(size=len(X)) + 20 * (X.index >= len(X) - 4)
    later = X[-1:] + pd.Timedelta(days=7)
    assert SilvicRegressor(derive_features=False).fit(X, y).predict(later) < 2
