"""The scores that a fit keeps and the core's metrics, against predictions and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import get_scorer, mean_squared_error
from support.core import assert_close, model_bytes
from support.data import classes, every_storage, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor
from sklearn_silvic._fitting.bins import Bins
from sklearn_silvic._fitting.boosting import Listener, boost
from sklearn_silvic._fitting.training import Training
from sklearn_silvic._inputs.derived.kinds import Pair
from sklearn_silvic._inputs.problem import Reader
from sklearn_silvic._inputs.sample import Inputs

X, Y = numerical(900)
WEIGHTS = np.random.default_rng(0).lognormal(size=900)
ERRORS = ["neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error", "r2"]
OF_CLASSES = ["accuracy", "neg_log_loss"]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "y", "scorers"),
    [
        (SilvicRegressor(), Y, ERRORS),
        (SilvicRegressor(objective="poisson"), np.exp(Y / 2), ERRORS),
        (SilvicRegressor(), np.c_[Y, 100 * X[:, 0], np.ones(900)], ERRORS),
        (SilvicClassifier(), classes(Y, 2), [*OF_CLASSES, "roc_auc", "average_precision"]),
        (SilvicClassifier(class_weight={0: 5}), classes(Y, 4), OF_CLASSES),
    ],
)
def test_the_cores_metrics_are_scikit_learns_on_every_set(
    model, y, scorers, is_weighted, monkeypatch
):
    sets = {"first": slice(500, 700), "second": slice(700, None)}
    weights = {name: WEIGHTS[rows] if is_weighted else None for name, rows in sets.items()}
    monkeypatch.setattr(type(model), "_score_model", None)  # so no scorer of theirs can be called
    model.set_params(n_estimators=8, scoring=scorers, early_stopping=False).fit(
        X[:500],
        y[:500],
        X_val={name: X[rows] for name, rows in sets.items()},
        y_val={name: y[rows] for name, rows in sets.items()},
        sample_weight_val=weights,
    )
    for name, rows in sets.items():
        for scorer in scorers:
            expected = get_scorer(scorer)(model, X[rows], y[rows], sample_weight=weights[name])
            sign = -1 if scorer.startswith("neg_") else 1
            assert_close(model.history_[name][scorer.removeprefix("neg_")][-1], sign * expected)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("has_new_nan", [False, True])
@pytest.mark.parametrize("settings", [{}, {"num_leaves": 400}, {"max_bin": 1000}], ids=str)
def test_binned_validation_rows_get_the_scores_of_their_values(settings, has_new_nan, form):
    X, y, categorical = every_storage(12_000)
    X_val, y_val = X[9000:].copy(), y[9000:]
    X_val[::7, 5], X_val[::11, 0], X_val[::13, 4] = 1000, np.inf, np.nan
    X_val[::5, 6] = np.nan if has_new_nan else -1e9
    model = SilvicRegressor(n_estimators=4, categorical_features=categorical, n_jobs=3, **settings)
    model.set_params(early_stopping=False, min_child_samples=3)
    model.fit(form(X[:9000]), y[:9000], X_val=form(X_val), y_val=y_val)
    expected = [mean_squared_error(y_val, own) for own in model.staged_predict(X_val)]
    assert_close(model.history_["validation"]["squared_error"][1:], expected)


def test_r2_of_one_row_cannot_stop_a_fit():
    with pytest.raises(ValueError, match="NaN"):
        SilvicRegressor(scoring="r2").fit(X, Y, X_val=X[:1], y_val=Y[:1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scoring_the_training_rows_changes_no_tree(n_classes):
    model, y = SilvicClassifier(n_estimators=10, score_training=False), classes(Y, n_classes)
    unscored = model_bytes(model.fit(X, y))
    assert model_bytes(model.set_params(score_training=True).fit(X, y)) == unscored
    assert_close(model.train_score_[-1], get_scorer("neg_log_loss")(model, X, y))


SETTINGS = SilvicRegressor(n_estimators=5, min_child_samples=5)._settings()
PROBLEM = Reader(SETTINGS).read(Inputs(X, Y))


def fit_on(bins, settings, problem, listeners=()):
    return boost(settings, Training(settings, problem, None, bins=bins), listeners).trees


def test_shared_bins_give_the_same_model():
    settings = SETTINGS.replace(num_leaves=7, min_child_samples=30)
    shared, own = (fit_on(b, settings, PROBLEM) for b in (Bins.learn(SETTINGS, PROBLEM), None))
    assert shared.to_bytes() == own.to_bytes()


@pytest.mark.parametrize(
    ("settings", "problem", "cause"),
    [
        (SETTINGS.replace(max_bin=15), PROBLEM, "max_bin"),
        (SETTINGS.replace(min_child_samples=2), PROBLEM, "min_child_samples"),
        (SETTINGS.replace(seed=SETTINGS.seed + 1), PROBLEM, "random_state"),
        (SETTINGS, PROBLEM.with_formulas((Pair(0, "+", 1),)), "columns"),
        (SETTINGS, replace(PROBLEM, training=PROBLEM.training.take(Y > 0)), "rows"),
    ],
)
def test_bins_that_were_made_for_another_fit_are_refused(settings, problem, cause):
    with pytest.raises(ValueError, match=f"with other {cause}"):
        fit_on(Bins.learn(SETTINGS, PROBLEM), settings, problem)


def test_a_subset_of_the_bins_is_fitted_as_its_own_rows_would_be():
    # Any half of the rows has all of these values, and so the same bins.
    problem = Reader(SETTINGS).read(Inputs(X.round().clip(-1, 1), Y))
    bins, rows = Bins.learn(SETTINGS, problem), problem.training.take(WEIGHTS > 1)
    half = bins.subset(rows, bins.of_rows(rows, problem.table, 1))
    shared, own = (fit_on(bins, SETTINGS, half.problem) for bins in (half, None))
    assert shared.to_bytes() == own.to_bytes()
    assert shared.tree(0).branches[0].summary.count == np.sum(WEIGHTS > 1)


def test_a_listener_can_name_the_best_iteration():
    listener = Listener()
    listener.best = 2
    assert fit_on(None, SETTINGS, PROBLEM, [listener]).n_iterations == 2
