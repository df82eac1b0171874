"""Each regression loss against its textbook form, and what is built on the losses."""

import lightgbm
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, huber, log_expit, softmax
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_pinball_loss, mean_tweedie_deviance
from support.core import assert_close, rows_of_nodes, trees_of
from support.data import REGRESSION_LOSSES, classes, in_range, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor
from sklearn_silvic._inputs.sample import Sample

SINGLE = [loss for loss in REGRESSION_LOSSES if np.ndim(loss.get("quantile")) == 0]
SINGLE += [{"objective": "tweedie", "tweedie_variance_power": 1}]
X, Y = numerical(1500)
WEIGHTS = np.random.default_rng(1).lognormal(size=len(Y))
OFFSETS = np.random.default_rng(2).normal(size=len(Y))


def textbook(loss, y, raw, weights=None):
    """The mean loss, from SciPy and scikit-learn."""
    match loss["objective"]:
        case "squared_error":
            return np.average((y - raw) ** 2 / 2, weights=weights)
        case "absolute_error":
            return np.average(abs(y - raw), weights=weights)
        case "mape":
            return np.average(abs(y - raw) / np.maximum(abs(y), 1), weights=weights)
        case "cross_entropy":
            return np.average(-y * log_expit(raw) - (1 - y) * log_expit(-raw), weights=weights)
        case "huber":
            return np.average(huber(loss["huber_delta"], y - raw), weights=weights)
        case "quantile":
            return mean_pinball_loss(y, raw, sample_weight=weights, alpha=loss["quantile"])
    power = {"poisson": 1, "gamma": 2}.get(loss["objective"]) or loss["tweedie_variance_power"]
    return mean_tweedie_deviance(y, np.exp(raw), sample_weight=weights, power=power) / 2


def core_objective(model, y, weights=None):
    return Sample(None, None, None, y, weights).objective(model._settings().loss(), 1)


@pytest.mark.parametrize("loss", SINGLE, ids=str)
def test_values_and_derivatives(loss):
    y, raw, step = in_range(Y, loss)[:30], OFFSETS[:30], 1e-4
    objective = core_objective(SilvicRegressor(**loss), y, WEIGHTS[:30])
    assert_close(objective.mean_loss(raw[None]), textbook(loss, y, raw, WEIGHTS[:30]))

    below, at, above = (
        np.array([textbook(loss, y[[i]], raw[[i]] + shift) for i in range(30)])
        for shift in (-step, 0, step)
    )
    gradients, hessians = objective.derivatives(raw[None])[:, 0]
    assert_close(gradients, (above - below) / (2 * step), 1e-6)
    if loss["objective"] in ("absolute_error", "huber", "quantile", "mape"):
        assert (hessians == 1).all()
    else:
        caution = np.exp(0.7) if loss["objective"] == "poisson" else 1
        assert_close(hessians, caution * (above - 2 * at + below) / step**2, 1e-5)


@pytest.mark.parametrize("loss", [s for s in SINGLE if s["objective"] != "huber"], ids=str)
def test_the_intercept_is_the_best_constant_on_top_of_the_offsets(loss):
    y = in_range(Y, loss)
    model = SilvicRegressor(n_estimators=1, **loss).fit(X, y, WEIGHTS, init_score=OFFSETS)
    best = minimize_scalar(lambda c: textbook(loss, y, OFFSETS + c, WEIGHTS), tol=1e-12)
    assert_close(model._model.trees.intercept[0], best.x, 1e-6)


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_a_classifiers_intercept_matches_each_class_s_weight(n_classes):
    y = classes(Y, n_classes)
    offsets = 30 + 3 * np.random.default_rng(0).normal(size=(len(y), n_classes))
    offsets = offsets[:, 0] if n_classes == 2 else offsets
    model = SilvicClassifier(n_estimators=1).fit(X, y, WEIGHTS, init_score=offsets)
    raw = offsets + model._model.trees.intercept
    expected = np.column_stack([expit(-raw), expit(raw)]) if n_classes == 2 else softmax(raw, 1)
    assert_close(WEIGHTS @ expected, np.bincount(y, WEIGHTS), 1e-6)


@pytest.mark.parametrize("loss", [s for s in SINGLE if in_range(Y, s) is not Y], ids=str)
def test_trees_with_a_log_link_are_lightgbms(loss):
    y = in_range(Y, loss).astype(np.float32)
    # LightGBM estimates a leaf's rows from its Hessians, so the limit is put on those.
    params = {"n_estimators": 10, "num_leaves": 8, "min_child_samples": 0, "min_child_weight": 20}
    ours = SilvicRegressor(reg_lambda=0, max_delta_step=0, max_bin=255, **params, **loss).fit(X, y)
    theirs = lightgbm.LGBMRegressor(verbose=-1, **params, **loss).fit(X, y)
    assert_close(ours.predict(X), theirs.predict(X), 1e-5)


def weighted_quantile(values, q, weights):
    """The middle of the values that minimize the pinball loss. Exact for integer weights."""
    order = np.argsort(values)
    through = np.cumsum(weights[order])
    ends = [np.searchsorted(through, q * through[-1], side) for side in ("left", "right")]
    return values[order][ends].mean()


@pytest.mark.parametrize("smoothing", [0, 30])
@pytest.mark.parametrize("q", [0.05, 0.5, 0.75])
@pytest.mark.parametrize("y", [Y, np.round(Y), np.exp(20 * Y)], ids=["real", "ties", "skewed"])
def test_nodes_output_their_weighted_quantile_blended_down_the_path(y, q, smoothing):
    weights = np.ceil(3 * WEIGHTS)
    model = SilvicRegressor(objective="quantile", quantile=q, n_estimators=1, learning_rate=1)
    model.set_params(path_smooth=smoothing, reg_lambda=50).fit(X, y, weights)
    residuals = y - weighted_quantile(y, q, weights)
    (tree,) = trees_of(model)
    rows = rows_of_nodes(tree, X)
    outputs, shares = {0: 0.0}, {node: weights[own].sum() for node, own in rows.items()}
    for node, branch in enumerate(tree.branches):
        n_left = round(len(rows[node]) * shares[branch.left] / shares[node])
        for child, n in ((branch.left, n_left), (branch.right, len(rows[node]) - n_left)):
            raw = weighted_quantile(residuals[rows[child]], q, weights[rows[child]])
            outputs[child] = (raw * n + outputs[node] * smoothing) / (n + smoothing)
    assert len(tree.leaves) > 5
    assert_close(
        [leaf.value for leaf in tree.leaves], [outputs[~i] for i in range(len(tree.leaves))], 1e-9
    )


@pytest.mark.parametrize("objective", ["absolute_error", "quantile"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_the_units_of_y_do_not_matter(objective, scale, shift):
    model = SilvicRegressor(objective=objective, n_estimators=30)
    moved = clone(model).fit(X, Y * scale + shift).score(X, Y * scale + shift)
    assert moved == pytest.approx(model.fit(X, Y).score(X, Y), abs=0.003)


def test_huber_spans_the_squared_and_the_absolute_error():
    def fit(y, **loss):
        return SilvicRegressor(n_estimators=20, **loss).fit(X, y, WEIGHTS)

    wide = fit(Y, objective="huber", huber_delta=1e9, reg_lambda=9, path_smooth=4)
    assert_close(wide.predict(X), fit(Y, reg_lambda=9, path_smooth=4).predict(X), 1e-6)
    narrow, absolute = (fit(1e6 * Y, objective=o).score(X, 1e6 * Y) for o in ("huber", "l1"))
    assert narrow == pytest.approx(absolute, abs=0.02)


@pytest.mark.parametrize("loss", SINGLE, ids=str)
def test_offsets_at_fit_validation_and_prediction(loss):
    y = in_range(Y + OFFSETS, loss)
    model = SilvicRegressor(n_estimators=8, early_stopping=False, **loss)
    model.fit(X[:999], y[:999], init_score=OFFSETS[:999], X_val=X, y_val=y, init_score_val=OFFSETS)
    raw = model.predict(X, raw_score=True, init_score=OFFSETS)
    assert_close(raw, model.predict(X, raw_score=True) + OFFSETS)
    assert_close(model.predict_contributions(X, init_score=OFFSETS).sum(axis=1), raw, 1e-9)
    assert_close(-model.validation_score_[-1], textbook(loss, y, raw))
    assert_close(-model.train_score_[-1], textbook(loss, y[:999], raw[:999]))
    *_, last = model.staged_predict(X, init_score=OFFSETS)
    link = expit if loss["objective"] == "cross_entropy" else np.exp
    assert_close(last, raw if in_range(Y, loss) is Y else link(raw))


def test_a_log_exposure_offset_equals_rates_weighted_by_exposure():
    counts = np.random.default_rng(0).poisson(WEIGHTS * np.exp(Y / 3))
    model = SilvicRegressor(objective="poisson", n_estimators=10)
    rates = clone(model).fit(X, counts / WEIGHTS, WEIGHTS).predict(X)
    assert_close(model.fit(X, counts, init_score=np.log(WEIGHTS)).predict(X), rates, 1e-9)


def test_a_classifier_continues_from_another_model_s_scores():
    y = classes(Y, 3)
    first = SilvicClassifier(n_estimators=5).fit(X, y)
    offsets = first.decision_function(X)
    second = clone(first).fit(X, y, init_score=offsets)
    together = second.predict_proba(X, init_score=offsets)
    assert_close(together, softmax(offsets + second.decision_function(X), axis=1))
    unbroken = SilvicClassifier(n_estimators=10).fit(X, y).predict_proba(X)
    assert log_loss(y, together) == pytest.approx(log_loss(y, unbroken), rel=0.01)
    assert (second.predict(X, init_score=offsets) == together.argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"objective": "poisson"}, {}, "non-negative y"),
        ({"objective": "gamma"}, {"y": np.floor(abs(Y))}, "positive y"),
        ({"objective": "tweedie"}, {"y": abs(Y), "X_val": X, "y_val": Y}, "non-negative y_val"),
        ({"objective": "poisson"}, {"y": 0 * Y}, "positive y"),
        ({"quantile": 0.9}, {}, 'needs objective="quantile"'),
        ({"objective": "quantile", "quantile": [0.9, 0.1]}, {}, "ascending"),
        ({"objective": "quantile", "quantile": [0.5, 1]}, {}, "between 0 and 1"),
        ({"objective": "quantile", "quantile": []}, {}, "ascending"),
        ({"objective": "quantile", "quantile": [0.5]}, {"y": X}, "one target"),
        ({}, {"y": X, "X_val": X, "y_val": Y}, "number of columns"),
        ({}, {"init_score": X}, "shape of init_score"),
        ({}, {"init_score": Y * np.nan}, "init_score contains NaN"),
        ({}, {"init_score": Y, "X_val": X, "y_val": Y}, "init_score_val go together"),
        ({"objective": lambda y, raw: raw}, {}, "pair"),
        ({"objective": lambda y, raw: (raw[1:], raw[1:])}, {}, "objective's gradient"),
        ({"objective": lambda y, raw: (raw, raw + np.nan)}, {}, "hessian contains NaN"),
        ({"objective": lambda y, raw: (raw, raw - 1)}, {}, "hessian has negative"),
    ],
)
def test_bad_settings_and_targets_are_named(settings, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SilvicRegressor(**settings).fit(**{"X": X, "y": Y} | arguments)
