"""The weighted sum that high effort looks for."""

import pickle
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss
from support.core import assert_close, model_bytes
from support.formulas import fit_with_formulas, sum_of

from sklearn_silvic import SilvicAutoClassifier, SilvicClassifier, SilvicRegressor, load_model
from sklearn_silvic._fitting.auto.sums import choose_sum
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.gamma(9, 20, (4000, 5)), columns=["day", "eve", "night", "abroad", "age"])
X["plan"] = RNG.integers(2, size=len(X))
RATES = {0: 1, 1: 0.8, 2: -0.6, 3: 0.5}
BILL = (X.iloc[:, :4] @ list(RATES.values())).to_numpy()
LEAVES = ((BILL > 330) & (X.plan == 0)).to_numpy() ^ (RNG.random(len(X)) < 0.02)
WAVE = np.sin(BILL / 80) + 0.2 * RNG.normal(size=len(X))
TRAIN, TEST = slice(1500), slice(1500, None)


def found_in(X, y, model=None, **given):
    settings = (model or SilvicRegressor())._settings()
    problem = Reader(settings).read(Inputs(X, y, **given))
    return choose_sum(settings, problem, np.arange(X.shape[1], 0.0, -1))


def assert_rates(found, units=(1, 1, 1, 1)):
    factors = {j: own * units[j] for j, own in zip(found.columns, found.factors, strict=True)}
    assert {j: own / factors[0] for j, own in factors.items()} == pytest.approx(RATES, abs=0.08)


@pytest.fixture(scope="module")
def high():
    return SilvicAutoClassifier(effort="high", cv=2, n_jobs=2).fit(X[TRAIN], LEAVES[TRAIN])


def test_high_effort_does_about_as_well_as_with_the_total_given(high):
    def loss(model, table):
        return log_loss(LEAVES[TEST], model.predict_proba(table[TEST]))

    given = X.assign(bill=BILL)
    with_it, without = (
        loss(SilvicAutoClassifier().fit(own[TRAIN], LEAVES[TRAIN]), own) for own in (given, X)
    )
    assert loss(high, X) < with_it + 0.3 * (without - with_it) < without


def test_the_blend_is_the_weighted_mean_of_models_on_the_listed_features(high):
    expected = 0
    for part in high.blend_:
        wider = X.assign(**{name: X.eval(name) for name in part["pair_features"]})
        model = SilvicClassifier(**part["params"]).fit(wider[TRAIN], LEAVES[TRAIN])
        expected += part["weight"] * model.decision_function(wider)
    assert high.blend_[0]["pair_features"][0].count("*") == 3
    assert_close(high.decision_function(X), expected)
    assert_close(high.decision_function(X[:2].to_dict("records")), expected[:2])


def test_it_is_kept_under_a_score_that_is_near_its_limit():
    model = SilvicAutoClassifier(effort="high", cv=2, scoring="roc_auc")
    model.fit(X[:600], BILL[:600] > 330)
    assert any("night" in own for part in model.blend_ for own in part["pair_features"][:1])


def test_no_column_gets_far_more_credit_than_there_is_for_a_limit_on_the_sum(high):
    assert np.abs(high.predict_contributions(X[:300])).max() < np.ptp(high.decision_function(X))
    assert high.predict_contributions(X[:0]).shape == (0, 7)
    assert high.predict_interactions(X[:0]).shape == (0, 6, 6)


def test_it_is_the_same_on_one_thread_from_sparse_rows_and_after_a_pickle(high):
    rows = sparse.csr_array(X[TRAIN].to_numpy())
    assert model_bytes(clone(high).set_params(n_jobs=1).fit(rows, LEAVES[TRAIN])) == model_bytes(
        high
    )
    again = pickle.loads(pickle.dumps(high))
    np.testing.assert_array_equal(again.predict_proba(X), high.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SilvicClassifier(), LEAVES),
        (SilvicRegressor(), WAVE),
        (SilvicRegressor(), 1e99 * WAVE),
        (SilvicRegressor(), 1e-100 * WAVE),
        (SilvicRegressor(), np.sin(BILL / 80) + 0.1 * RNG.standard_t(2, len(X))),
        (SilvicRegressor(objective="poisson"), RNG.poisson(3 * np.exp(np.sin(BILL / 80)))),
    ],
)
def test_the_factors_are_found(model, y):
    assert_rates(found_in(X, y, model))


def test_units_gaps_stray_values_and_copies_do_not_hide_them():
    units = np.array([1e-6, 1e9, 1, 30, 1, 1])
    table = X * units
    table = table.mask(np.random.default_rng(1).random(X.shape) < 0.01)
    table.iloc[:3, 1] = [np.inf, -1e300, 1e30]
    assert_rates(found_in(table.assign(again=table.day, none=np.nan, same=1.0), WAVE), units)


def test_weights_and_offsets_count():
    is_odd, other = np.arange(len(X)) % 2 == 1, np.sin((X.day - X.age) / 80).to_numpy()
    weights = np.where(is_odd, 1e-3, 1)
    assert_rates(found_in(X, np.where(is_odd, other, WAVE), sample_weight=weights))
    assert_rates(found_in(X, WAVE + other, init_score=other))


@pytest.mark.parametrize("seed", range(5))
def test_no_column_joins_for_noise_or_beside_the_only_one_that_matters(seed):
    noise = np.random.default_rng(seed).standard_t(2, len(X))
    assert found_in(X, noise) is None
    assert found_in(X.drop(columns="eve").assign(age=X.age > 180), X.day / 20 + noise) is None


def test_none_is_sought_if_a_missing_value_must_be_read_as_zero():
    assert found_in(X, WAVE, SilvicRegressor(unseen_missing="zero")) is None


def test_constraints_hold():
    monotone = SilvicRegressor(monotone_constraints={"eve": 1})
    assert set(found_in(X, WAVE, monotone).columns) == {0, 2, 3}
    grouped = SilvicRegressor(interaction_constraints=[[0, 4], [1, 4], [0, 1, 3], [2, 4, 5]])
    assert set(found_in(X, WAVE, grouped).columns) == {0, 1, 3}


@pytest.fixture(scope="module")
def plain():
    return fit_with_formulas(
        SilvicRegressor(n_estimators=40), X, np.tanh(BILL / 150 - 2), sum_of(RATES)
    )


def test_a_missing_value_counts_as_its_columns_centre(plain):
    total = plain.to_features(X[:5].assign(eve=np.nan))[:, -1]
    assert_close(total, BILL[:5] + 0.8 * (0.5 - X.eve[:5].to_numpy()))


def test_model_txt_holds_it(plain, tmp_path):
    with pytest.warns(UserWarning, match="to_features"):
        plain.save_model(tmp_path / "model.txt")
    np.testing.assert_array_equal(load_model(tmp_path / "model.txt").predict(X), plain.predict(X))


def test_contributions_are_near_the_shapley_values_of_the_columns():
    y = np.tanh(BILL / 150 - 2)
    model = fit_with_formulas(SilvicRegressor(n_estimators=40), X, y, found_in(X, y))
    rows, background = X.to_numpy()[:40], X.to_numpy()[40:240]

    def mean_given(known):
        mixed = np.where(np.isin(range(6), known), rows[:, None], background).reshape(-1, 6)
        return model.predict(pd.DataFrame(mixed, columns=X.columns)).reshape(40, -1).mean(axis=1)

    found = model.predict_contributions(X[:40])
    for j in RATES:
        others = [own for n in range(4) for own in combinations(set(RATES) - {j}, n)]
        exact = sum(
            (mean_given([*own, j]) - mean_given(own)) / (4 * comb(3, len(own))) for own in others
        )
        assert np.abs(found[:, j] - exact).mean() < 0.3 * np.abs(exact).mean()
    assert_close(found.sum(axis=1), model.predict(X[:40]), 1e-9)
    assert np.argsort(-model.feature_importances_)[:4].tolist() == [0, 1, 2, 3]


def test_contributions_add_up_for_any_values(plain):
    far = np.random.default_rng(0).choice([0, 0.5, 180, 1e9, -1e300, np.inf, np.nan], (300, 6))
    far = pd.DataFrame(far, columns=X.columns)
    found = plain.predict_contributions(far)
    assert_close(found.sum(axis=1), plain.predict(far), 1e-9)
    assert_close(plain.predict_interactions(far).sum(axis=2), found[:, :-1], 1e-9)
