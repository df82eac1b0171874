"""`explain`, and shap's plots of what it returns."""

import pickle
import sys
from datetime import time, timedelta

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.core import assert_close
from support.data import classes, mixed_frame, numerical
from support.lightgbm_models import training_data

from sklearn_silvic import SilvicAutoClassifier, SilvicClassifier, SilvicRegressor, from_lightgbm

shap = pytest.importorskip("shap")
plt = pytest.importorskip("matplotlib.pyplot")

SIZES = ["small", "medium", "large"]


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed_frame(300)
    X["city"] = X.city.mask(X.index % 7 == 1)
    X["size"] = X["size"].cat.as_ordered()
    X["day"] = (pd.Timestamp("2020-01-10") + pd.to_timedelta(X.index, "D")).where(X.index % 9 != 1)
    labels = np.array(["low", "mid", "top"])[classes(y + X.index / 100, 3)]
    return SilvicClassifier(n_estimators=5, min_child_samples=5).fit(X, labels), X


@pytest.fixture
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_values_and_axes_equal_shaps(n_classes):
    X, y = numerical(200, missing=0.1)
    model = SilvicClassifier(n_estimators=3).fit(X, classes(y, n_classes))
    ours, theirs = model.explain(X), shap.TreeExplainer(model.to_lightgbm())(X)
    for name in ("values", "base_values", "data"):
        assert getattr(ours, name).shape == getattr(theirs, name).shape
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    assert ours.feature_names == [f"Column_{j}" for j in range(5)]
    assert not np.shares_memory(ours.data, X)


def test_names_and_display_values(fitted):
    model, X = fitted
    found = pickle.loads(pickle.dumps(model.explain(X).display_data))
    assert list(map(str, found[0])) == [*map(str, X.iloc[0, :4]), "2020-01-10"]
    assert [str(found[1, 1]), str(found[1, 4])] == ["(missing)"] * 2

    explanation = model.explain(X)
    assert explanation.feature_names == list(X.columns)
    assert list(explanation.output_names) == ["low", "mid", "top"]
    assert_close(explanation[:, "age", "mid"].values, model.predict_contributions(X)[:, 1, 0])
    np.testing.assert_array_equal(explanation.data[:, 3], X["size"].cat.codes)
    assert explanation.data[0, 4] == pytest.approx(2020 + 9 / 366, abs=0.004)


@pytest.mark.parametrize("form", ["polars", "pyarrow", "dicts"])
def test_every_form_of_a_table_is_shown_alike(fitted, form):
    model, X = fitted
    if form == "dicts":
        other = X.to_dict("records")
    else:
        other = pytest.importorskip("pyarrow").Table.from_pandas(X)
        other = pytest.importorskip("polars").from_arrow(other) if form == "polars" else other
    found, expected = model.explain(other), model.explain(X)
    np.testing.assert_array_equal(found.values, expected.values)
    np.testing.assert_array_equal(found.data, expected.data)
    np.testing.assert_array_equal(found.display_data.astype(str), expected.display_data.astype(str))


def test_new_levels_keep_their_names_and_numbers_have_no_gaps(fitted):
    model, X = fitted
    cities = [None, "Atlantis", "city 7", "city 2", "city 7"]
    found = model.explain(X[:5].assign(city=cities))
    assert found.display_data[:, 1].tolist() == ["(missing)", *cities[1:]]
    assert found.data[:, 1].tolist() == [3, 2, 1, 0, 1]
    assert model.explain(X.iloc[0].to_dict()).shape == (1, 5, 3)
    assert model.explain(X[:0]).values.shape == (0, 5, 3)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("categorical", [[], [1]])
def test_arrays_and_sparse_matrices(form, categorical):
    X = np.column_stack([np.arange(90.0), np.tile([0, 10, 20], 30)])
    model = SilvicRegressor(n_estimators=2, categorical_features=categorical).fit(X, X.sum(axis=1))
    found = model.explain(form(X))
    assert_close(found.values, model.predict_contributions(X)[:, :-1])
    assert found.data[:3, 1].tolist() == ([0, 1, 2] if categorical else [0, 10, 20])
    assert found.display_data[:3, 1].tolist() == (["0", "10", "20"] if categorical else [0, 10, 20])


def test_each_kind_of_time():
    moment = pd.Timestamp("2021-07-02 14:00:00.1", tz="Europe/Oslo")
    X = pd.DataFrame({1: [moment] * 2, 2: [timedelta(minutes=2)] * 2, 3: [time(6, 30)] * 2})
    found = SilvicRegressor(n_estimators=1).fit(X, [0, 1]).explain(X)
    assert found.feature_names == ["1", "2", "3"]
    labels = ["2021-07-02 12:00:00.100000+00:00", "0:02:00", "06:30:00"]
    assert list(map(str, found.display_data[0])) == labels
    np.testing.assert_allclose(found.data[0], [2021.5, 120, 6.5], atol=0.004)


def test_a_model_from_lightgbm_shows_its_categories():
    X, y = training_data(True)
    model = from_lightgbm(lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 2))
    found = model.explain(X[:50])
    assert_close(found.values, model.predict_contributions(X[:50])[:, :-1])
    for j in np.flatnonzero(X.dtypes == "category"):
        expected = ["(missing)" if pd.isna(level) else str(level) for level in X.iloc[:50, j]]
        assert found.display_data[:, j].tolist() == expected


def test_several_targets_and_quantiles_add_up_with_offsets():
    X, y = numerical(100)
    offsets = np.column_stack([y, -y])
    targets = SilvicRegressor(n_estimators=2).fit(X, offsets)
    quantiles = SilvicRegressor(n_estimators=2, objective="quantile", quantile=[0.1, 0.9]).fit(X, y)
    for model, name in ((targets, "Output 1"), (quantiles, "Quantile 0.9")):
        found = model.explain(X, init_score=offsets)
        assert found.output_names[1] == name
        raw = model.predict(X, raw_score=True, init_score=offsets)
        assert_close(found.values.sum(axis=1) + found.base_values, raw)


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.usefixtures("figures")
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
class TestPlots:
    @pytest.fixture
    def top(self, fitted):
        model, X = fitted
        return model.explain(X[:40])[:, :, "top"]

    def test_a_waterfall_names_levels_and_dates(self, top, fitted):
        shap.plots.waterfall(top[0], show=False)
        labels = texts(plt.gcf().axes[0].get_yticklabels())
        assert {"2020-01-10 = day", f"{fitted[1].city[0]} = city"} <= set(labels)

    def test_a_scatter_plot_names_levels(self, top):
        ax = shap.plots.scatter(top[:, "size"], color=top[:, "city"], show=False)
        assert sorted(zip(ax.get_xticks(), texts(ax.get_xticklabels()), strict=True)) == [
            *enumerate(SIZES)
        ]
        assert "(missing)" in texts(ax.figure.axes[1].get_yticklabels())

    def test_a_scatter_plot_of_dates_has_an_axis_of_years(self, top):
        low, high = shap.plots.scatter(top[:, "day"], color=top, show=False).get_xlim()
        assert 2020 < low < high < 2020.2

    def test_the_other_plots_take_it(self, top):
        shap.plots.beeswarm(top, show=False)
        plt.figure()
        shap.plots.bar(top[1], show=False)
        assert "2020.0" in shap.plots.force(top[0]).html()


def test_auto_estimators_explain():
    X, y = mixed_frame(100)
    model = SilvicAutoClassifier().fit(X, classes(y, 2))
    found = model.explain(X, init_score=y)
    assert_close(found.values.sum(axis=1) + found.base_values, model.decision_function(X) + y)


def test_dask_collections_are_refused(fitted):
    da = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match="rows in memory"):
        fitted[0].explain(da.zeros((9, 5)))


def test_a_result_larger_than_memory_is_refused():
    model = SilvicRegressor(n_estimators=1).fit(sparse.eye(50, 100_000), np.arange(50.0))
    with pytest.raises(MemoryError, match=r"shape \(100000000, 100000\) .* Pass fewer rows"):
        model.explain(np.broadcast_to(0.0, (10**8, 100_000)))


def test_without_shap_the_error_says_what_to_do(fitted, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ImportError, match="pip install shap"):
        fitted[0].explain(fitted[1])
