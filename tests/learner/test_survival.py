"""Censored times: the losses against their definitions, and what the estimator makes of them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.core import model_bytes
from support.data import mixed_frame, with_raw_columns

from sklearn_silvic import SilvicSurvival, _core

ERRORS = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}
both_losses = pytest.mark.parametrize("objective", ["cox", "aft"])


def draw(n, seed=0, until=2.0):
    """Weibull times, for which both losses are right. Also return the true log hazards."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    risks = X[:, 0] + (X[:, 1] > 0)
    times, ends = np.sqrt(rng.exponential(size=n) / np.exp(risks)), rng.uniform(0, until, n)
    return X, np.c_[times <= ends, np.minimum(times, ends)], risks


X, Y, _ = draw(1500)


def bounds_of(y):
    return np.array([y[:, 1], np.where(y[:, 0], y[:, 1], np.inf)])


def efron(y, risks, weights):
    total = 0
    for time in np.unique(y[y[:, 0] == 1, 1]):
        tied, hazards = (y[:, 1] == time) & (y[:, 0] == 1), weights * np.exp(risks)
        gone = np.arange(tied.sum()) / tied.sum() * hazards[tied].sum()
        total += weights[tied].mean() * np.log(hazards[y[:, 1] >= time].sum() - gone).sum()
        total -= weights[tied] @ risks[tied]
    return total / weights.sum()


def aft_losses(error, lower, upper, scores):
    found = ERRORS[error](-scores[0], np.exp(scores[1]))
    with np.errstate(divide="ignore"):
        low, high = np.log(lower), np.log(upper)
        shares = np.where(
            low > -scores[0], found.sf(low) - found.sf(high), found.cdf(high) - found.cdf(low)
        )
        return -np.where(lower == upper, found.logpdf(low), np.log(shares))


def test_coxs_loss_and_gradients_with_ties_and_weights():
    rng = np.random.default_rng(0)
    y, risks, weights = (
        np.c_[Y[:60, 0], Y[:60, 1].round(1)],
        rng.normal(size=60),
        rng.uniform(0.2, 3, 60),
    )
    objective = _core.Objective("cox", bounds_of(y), weights)
    assert objective.mean_loss(risks[None]) == pytest.approx(efron(y, risks, weights), rel=1e-12)
    slopes = optimize.approx_fprime(risks, lambda own: efron(y, own, weights), 1e-7)
    found = objective.derivatives(risks[None])[0, 0] * weights / weights.sum()
    np.testing.assert_allclose(found, slopes, atol=1e-7)


@pytest.mark.parametrize("error", ERRORS)
def test_the_aft_loss_and_its_derivatives_for_every_kind_of_bounds(error):
    rng = np.random.default_rng(0)
    lower = rng.lognormal(size=400)
    upper = lower * np.tile([1, np.inf, 1.5, 2], 100)
    lower[3::4] = 0
    scores = np.array([rng.normal(0, 1 if error == "extreme" else 3, 400), rng.normal(0, 0.2, 400)])
    number = list(ERRORS).index(error)
    objective = _core.Objective("aft", np.array([lower, upper]), parameters=[number])

    def at(shift, stretch=0):
        return aft_losses(error, lower, upper, scores + np.array([[shift], [stretch]]))

    assert objective.mean_loss(scores) == pytest.approx(at(0).mean(), rel=1e-11)
    gradients, hessians = objective.derivatives(scores)
    np.testing.assert_allclose(gradients[0], (at(1e-4) - at(-1e-4)) / 2e-4, 1e-6, 1e-8)
    np.testing.assert_allclose(gradients[1], (at(0, 1e-4) - at(0, -1e-4)) / 2e-4, 1e-6, 1e-7)
    np.testing.assert_allclose(hessians[0], (at(1e-3) - 2 * at(0) + at(-1e-3)) / 1e-6, 1e-4, 1e-6)


@pytest.mark.parametrize("error", [None, *ERRORS])
def test_one_flag_gives_the_linear_models_fit(error):
    flag, (lower, upper) = 1.0 * (X[:300, :1] > 0), bounds_of(Y[:300])
    settings = {"objective": "aft", "aft_error": error} if error else {}
    model = SilvicSurvival(
        n_estimators=300, learning_rate=0.5, min_split_gain=1e-12, **settings
    ).fit(flag, Y[:300])
    low, high = model.predict([[0], [1]])

    def loss(own):
        if error is None:
            return efron(Y[:300], own[0] * flag[:, 0], np.ones(300))
        return aft_losses(error, lower, upper, [own[0] * flag[:, 0] + own[1], own[2]]).mean()

    best = optimize.minimize(loss, np.zeros(3))
    assert high - low == pytest.approx(best.x[0], abs=1e-3)


@pytest.mark.parametrize("objective", [{}, {"objective": "aft", "aft_error": "extreme"}], ids=str)
def test_curves_and_medians_are_near_the_true_ones(objective):
    model = SilvicSurvival(**objective).fit(X, Y)
    later, _, risks = draw(2000, seed=1)
    times = np.array([0, 0.3, 0.6, 1])
    found = model.predict_survival(later, times)
    assert np.abs(found - np.exp(-np.outer(np.exp(risks), times**2))).mean() < 0.04
    assert (found[:, 0] == 1).all()
    assert (np.diff(found) <= 0).all()
    medians = model.predict_median(later)
    assert np.median(np.abs(np.log(medians / np.sqrt(np.log(2) / np.exp(risks))))) < 0.15


@pytest.mark.parametrize("error", ERRORS)
def test_half_last_until_the_median(error):
    model = SilvicSurvival(objective="aft", aft_error=error, n_estimators=5).fit(X, Y)
    np.testing.assert_allclose(
        np.diag(model.predict_survival(X[:9], model.predict_median(X[:9]))), 0.5
    )


def test_without_features_the_curve_is_kaplan_and_meiers():
    y = np.c_[Y[:, 0], np.ceil(Y[:, 1] * 3)]
    oracle = stats.ecdf(stats.CensoredData.right_censored(y[:, 1], y[:, 0] == 0)).sf
    found = (
        SilvicSurvival(n_estimators=2).fit(0 * X, y).predict_survival(X[:1], [0.5, 1, 1.5, 2, 3])
    )
    np.testing.assert_allclose(found[0], oracle.evaluate([0.5, 1, 1.5, 2, 3]), atol=0.002)


def test_the_score_counts_every_pair():
    rng = np.random.default_rng(0)
    events, times, weights = Y[:300, 0] == 1, Y[:300, 1].round(1), rng.integers(3, size=300)
    model = SilvicSurvival(n_estimators=2, num_leaves=3).fit(X, Y)
    risks = model.predict(X[:300])
    is_sooner = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    pairs = is_sooner * np.outer(events * weights, weights)
    expected = (pairs * (np.sign(risks[:, None] - risks) + 1)).sum() / 2 / pairs.sum()
    assert model.score(X[:300], np.c_[events, times], weights) == pytest.approx(expected)


def test_bounds_on_the_times():
    X, y, _ = draw(1500, until=1e9)
    lower = np.floor(y[:, 1] * 3) / 3
    bounds = pd.DataFrame({"upper": np.where(lower < 1, lower + 1 / 3, np.inf), "lower": lower})
    model, exact = (
        SilvicSurvival(objective="aft", aft_error="extreme").fit(X, own) for own in (bounds, y)
    )
    assert np.median(np.abs(model.predict(X) - exact.predict(X))) < 0.15
    assert model.score(X, bounds) > 0.75
    with pytest.raises(ValueError, match='need objective="aft"'):
        SilvicSurvival().fit(X, bounds)


@both_losses
def test_every_form_of_y_threads_and_warm_starts_give_one_model(objective):
    fields = {"died": Y[:, 0] == 1, "days": Y[:, 1]}
    whole = SilvicSurvival(objective=objective, n_estimators=6, n_jobs=1).fit(X, Y)
    for y in (
        np.rec.fromarrays(fields.values()),
        pd.DataFrame(fields),
        pl.DataFrame(fields),
        Y.tolist(),
    ):
        model = SilvicSurvival(
            objective=objective, n_estimators=2, warm_start=True, score_training=True, n_jobs=2
        )
        model = pickle.loads(pickle.dumps(model.fit(X, y))).set_params(n_estimators=6).fit(X, y)
        assert model_bytes(model) == model_bytes(whole)
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_survival(X, 0.5), whole.predict_survival(X, [0.5]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:, ::-1], "seem to be swapped"),
        (Y * [1, -1], "negative time"),
        (Y * [0, 1], "has no event"),
        (Y[:, 1], "needs two columns"),
        (Y * [2, 1], "must be 1 or True for an event"),
        (Y * [1, np.nan], "time contains NaN"),
        (Y * [1, 0], "event at time 0"),
        (pd.DataFrame({"lower": Y[:, 1], "upper": Y[:, 1] / 2}), "upper bound below"),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_a_y_that_cannot_be_right(y, message):
    with pytest.raises(ValueError, match=message):
        SilvicSurvival(objective="aft").fit(X, y)


@both_losses
def test_constraints_offsets_and_shap_values(objective):
    model = SilvicSurvival(
        objective=objective, monotone_constraints={0: 1, 1: -1}, offset_column=3, n_estimators=20
    )
    risks = model.fit(X, Y).predict(X)
    assert (model.predict(X + [1, -1, 0, 0]) >= risks - 1e-12).all()  # noqa: RUF005
    np.testing.assert_allclose(model.predict(X + np.eye(4)[3]), risks + 1)
    np.testing.assert_allclose(model.predict_contributions(X).sum(axis=1), risks, atol=1e-12)
    assert model.predict_interactions(X[:2]).shape == (2, 4, 4)


@both_losses
def test_raw_tables_early_stopping_and_scorers(objective):
    frame, signal = mixed_frame(600)
    y, seen = np.c_[np.arange(600) % 5 > 0, np.exp(-signal)], []

    def scorer(model, X, y):
        seen.append(y.dtype.names)
        return model.score(X, y)

    model = SilvicSurvival(
        objective=objective,
        n_estimators=30,
        early_stopping=True,
        scoring=scorer,
        level_statistics=True,
    )
    assert model.fit(with_raw_columns(frame), y).best_score_ > 0.7
    assert set(seen) == {("event", "time")}


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SilvicSurvival(n_estimators=10))
    search = GridSearchCV(pipeline, {"silvicsurvival__objective": ["cox", "aft"]}, cv=2)
    assert search.fit(X, np.rec.fromarrays([Y[:, 0] == 1, Y[:, 1]])).best_score_ > 0.7


def test_what_is_refused():
    model = SilvicSurvival(n_estimators=3).fit(X, Y)
    with pytest.raises(ValueError, match="no counterpart of the loss 'cox'"):
        model.model_to_string()
    with pytest.raises(ValueError, match="needs the baseline hazard"):
        model.truncate(2).predict_median(X)
    with pytest.raises(ValueError, match='cannot be combined with device="cuda"'):
        SilvicSurvival(device="cuda").fit(X, Y)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_durations_need_a_unit(convert):
    y = convert(pd.DataFrame({"event": Y[:, 0], "time": pd.to_timedelta(Y[:, 1], "D")}))
    with pytest.raises(ValueError, match=r"'time' of y holds durations\. Convert it to numbers"):
        SilvicSurvival().fit(X, y)


def test_a_scorers_name_and_a_column_of_censoring_are_named():
    with pytest.raises(ValueError, match="None for the concordance"):
        SilvicSurvival(scoring="r2").fit(X, Y)
    with pytest.warns(UserWarning, match="'censored' of y is read as true for an event"):
        SilvicSurvival(n_estimators=1).fit(X, pd.DataFrame(Y, columns=["censored", "time"]))


def test_an_event_given_as_words_is_refused_with_the_remedy():
    y = pd.DataFrame({"churned": ["No", "Yes"] * 5, "months": np.arange(1.0, 11)})
    with pytest.raises(ValueError, match=r"text such as 'No'\. Make it True"):
        SilvicSurvival().fit(np.eye(10), y)
