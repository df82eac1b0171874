"""The estimators that choose their own settings."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import is_classifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from support.core import model_bytes
from support.data import classes, mixed_frame, numerical

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
    load_model,
    plotting,
)


def test_the_result_is_an_ordinary_model_of_all_rows_on_any_threads():
    X, y = mixed_frame(700)
    passed = {"objective": "huber", "monotone_constraints": {"age": 1}, "random_state": 2**32 - 1}
    auto = SilvicAutoRegressor(n_jobs=1, **passed).fit(X, y)
    by_hand = SilvicRegressor(**passed, **auto.best_params_).fit(X, y)
    again = SilvicAutoRegressor(n_jobs=3, **passed).fit(X, y).best_estimator_
    assert model_bytes(auto.best_estimator_) == model_bytes(by_hand) == model_bytes(again)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(auto)).predict(X), by_hand.predict(X))
    assert list(auto.feature_names_in_) == list(X)


def test_rows_too_few_to_validate_get_the_defaults():
    X, y = numerical(400)
    weights = np.arange(400) < 199
    auto = SilvicAutoRegressor().fit(X, y, weights)
    assert auto.best_params_ == {}
    assert model_bytes(auto.best_estimator_) == model_bytes(SilvicRegressor().fit(X, y, weights))


def test_a_small_table_of_counts_stands_for_its_repeated_rows():
    X, y = numerical(30)
    counts = 1 + np.arange(30) % 5
    repeated = SilvicRegressor().fit(X.repeat(counts, axis=0), y.repeat(counts))
    for kind in (SilvicRegressor, SilvicAutoRegressor):
        assert model_bytes(kind().fit(X, y, counts)) == model_bytes(repeated)


def test_only_the_ratios_of_a_small_tables_weights_matter():
    X, y = numerical(40)
    for weights in (np.ones(40), 1.0 + np.arange(40) % 2):
        one, other = (SilvicRegressor().fit(X, y, k * weights).predict(X) for k in (1, 4))
        np.testing.assert_allclose(one, other, atol=1e-9)


@pytest.mark.parametrize("kind", [SilvicClassifier, SilvicAutoClassifier])
@pytest.mark.parametrize("scale", [1, 3, 1000])
def test_a_table_of_counts_gives_its_shares(kind, scale):
    cells = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    counts = 1 + scale * np.array([[20, 4], [5, 19], [12, 12], [2, 22]])
    model = kind().fit(cells.repeat(2, axis=0), [0, 1] * 4, counts.ravel())
    np.testing.assert_allclose(
        model.predict_proba(cells), counts / counts.sum(1)[:, None], atol=0.02
    )


def test_settings_follow_the_amount_of_noise():
    X, y = numerical(12_000)
    noise = np.random.default_rng(1).normal(size=len(y))
    clear, noisy = (SilvicAutoRegressor().fit(X, y + k * noise).best_params_ for k in (0, 30))
    distances = [params["n_estimators"] * params["learning_rate"] for params in (clear, noisy)]
    assert distances[0] > 3 * distances[1]


def test_it_beats_the_defaults_where_those_overfit():
    X, y = numerical(6000)
    labels = np.array(["a", "b", "c"])[classes(y + np.random.default_rng(1).normal(size=6000), 3)]
    auto, default = (
        log_loss(labels[999:], model.fit(X[:999], labels[:999]).predict_proba(X[999:]))
        for model in (SilvicAutoClassifier(), SilvicClassifier())
    )
    assert auto < 0.9 * default


def test_the_search_follows_the_class_weights():
    X, signal = numerical(3000)
    y = signal + np.random.default_rng(1).normal(size=3000) > 3
    by_class = SilvicAutoClassifier(class_weight={True: 32}).fit(X, y)
    by_row = SilvicAutoClassifier().fit(X, y, 1 + 31 * y)
    assert np.mean(by_class.predict(X) == by_row.predict(X)) > 0.9
    assert by_class.predict(X)[y].mean() > 0.95
    assert not SilvicAutoClassifier(class_weight={True: 0}).fit(X[:300], y[:300]).predict(X).any()


def test_a_failed_refit_leaves_the_fitted_model():
    X, y = numerical(100)
    auto = SilvicAutoRegressor().fit(X, y)
    before = auto.predict(X)
    with pytest.raises(ValueError, match="y contains NaN"):
        auto.fit(X[:, :2], y * np.nan)
    np.testing.assert_array_equal(auto.predict(X), before)


@pytest.mark.parametrize("n_columns", [2, 3])
def test_columns_that_only_act_together_are_not_sampled_apart(n_columns):
    X = np.random.default_rng(0).uniform(-1, 1, (4000, n_columns))
    y = X.prod(axis=1)
    auto, default = (
        model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for model in (SilvicAutoRegressor(), SilvicRegressor())
    )
    assert auto > default - 0.01


@pytest.mark.parametrize(
    ("model", "y_unit", "weight"),
    [
        (SilvicAutoRegressor(), 1, 1e-5),
        (SilvicAutoClassifier(), 1, 1e-5),
        (SilvicAutoRegressor(objective="poisson"), 1e-6, 1),
    ],
)
def test_the_units_of_weights_and_rates_do_not_matter(model, y_unit, weight):
    X, y = numerical(3000)
    y = y > 0 if is_classifier(model) else np.exp(y / 4)
    plain, scaled = (
        model.fit(X[:1000], y[:1000] * unit, np.full(1000, w)).score(X[1000:], y[1000:] * unit)
        for unit, w in ((1, 1), (y_unit, weight))
    )
    assert scaled == pytest.approx(plain, abs=0.02)


def test_the_units_of_class_weights_do_not_matter():
    X, y = numerical(3000)
    plain, scaled = (
        SilvicAutoClassifier(class_weight={False: w, True: w}).fit(X[:1000], y[:1000] > 0)
        for w in (1, 1e-5)
    )
    losses = [log_loss(y[1000:] > 0, model.predict_proba(X[1000:])) for model in (plain, scaled)]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def distance(auto):
    return auto.best_params_["n_estimators"] * auto.best_params_["learning_rate"]


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(2)], ids=str)
def test_groups_keep_the_search_from_learning_them_by_heart(cv):
    rng, groups = np.random.default_rng(0), np.arange(1500) // 10
    X, y = rng.normal(size=(150, 4))[groups], rng.normal(size=150)[groups]
    y += rng.normal(0, 0.01, 1500)  # exact copies would be kept together without groups
    names = np.char.add("shop ", groups.astype(str))
    honest = SilvicAutoRegressor(cv=cv).fit(X, y, groups=names)
    assert distance(honest) < distance(SilvicAutoRegressor().fit(X, y)) / 5


def test_a_splitter_its_list_and_x_val_validate_on_the_same_rows():
    X, y = numerical(600)
    weights = 1.0 * (np.arange(600) % 7 > 0)
    splits = list(TimeSeriesSplit(2).split(X))
    by_cv, by_list = (
        SilvicAutoRegressor(cv=cv).fit(X, y, weights) for cv in (TimeSeriesSplit(2), splits)
    )
    assert model_bytes(by_cv) == model_bytes(by_list)
    last = SilvicAutoRegressor(cv=splits[1:]).fit(X, y, weights)
    held_out = {"X_val": X[400:], "y_val": y[400:], "sample_weight_val": weights[400:]}
    by_rows = SilvicAutoRegressor().fit(X[:400], y[:400], weights[:400], **held_out)
    np.testing.assert_equal(by_rows.history_, last.history_)
    by_hand = SilvicRegressor(**by_rows.best_params_).fit(X[:400], y[:400], weights[:400])
    assert model_bytes(by_rows) == model_bytes(by_hand)


@pytest.mark.parametrize(
    ("cv", "arguments", "message"),
    [
        (3, {"X_val": numerical(9)[0], "y_val": np.arange(9)}, "not both"),
        (None, {"groups": np.zeros(300)}, "only one value"),
        (None, {"groups": np.arange(9)}, "groups"),
        ([(np.arange(300), np.arange(9))], {}, "some of its training rows"),
        ([], {}, "must give a split"),
    ],
)
def test_splits_that_cannot_validate_are_refused(cv, arguments, message):
    with pytest.raises(ValueError, match=message):
        SilvicAutoRegressor(cv=cv).fit(*numerical(300), **arguments)


def test_the_search_follows_the_scoring():
    def near_the_mean(model, X, y):
        return -model.predict(X).std()

    X, y = numerical(400)
    auto = SilvicAutoRegressor(scoring=near_the_mean).fit(X, y)
    assert distance(auto) < 0.5 < distance(SilvicAutoRegressor().fit(X, y))
    assert list(auto.history_["split 1"]) == ["near_the_mean"]


@pytest.mark.filterwarnings("ignore:To predict with this model")
def test_it_saves_plots_and_takes_dict_rows(tmp_path, capsys):
    X, y = mixed_frame(300)
    rows = X.to_dict("records")
    auto = SilvicAutoRegressor(verbose=1).fit(rows, y)
    assert "validation squared_error" in capsys.readouterr().out
    auto.save_model(tmp_path / "model.txt")
    np.testing.assert_allclose(load_model(tmp_path / "model.txt").predict(rows), auto.predict(rows))
    bars = plotting.plot_importance(auto, ax=Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == sorted(auto.feature_importances_)
    line = plotting.plot_training_curve(auto, ax=Figure().subplots()).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), auto.history_["split 1"]["squared_error"])


def test_a_split_that_cannot_be_fitted_is_left_out():
    X, y = numerical(600)
    counts = np.where(np.arange(600) < 200, 0, np.exp(y / 4))
    auto = SilvicAutoRegressor(objective="poisson", cv=TimeSeriesSplit(3))
    with pytest.warns(UserWarning, match="leaves out split 1 .* needs a positive y"):
        assert len(auto.fit(X, counts).history_) == 2
    with pytest.raises(ValueError, match="failed on every split"):
        auto.fit(X, counts * (np.arange(600) > 500))


def test_the_splits_of_few_rows_are_checked_too():
    with pytest.raises(ValueError, match="groups"):
        SilvicAutoRegressor().fit(*numerical(50), groups=[1, 2])
