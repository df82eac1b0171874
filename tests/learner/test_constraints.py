"""Monotone and interaction constraints."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.core import assert_close, model_bytes, trees_of
from support.data import (
    REGRESSION_LOSSES,
    allow_rare_levels,
    awkward_data,
    classes,
    in_range,
    mixed_frame,
    numerical,
    problems_of_every_kind,
    tree_settings,
)

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, load_model


def cubic(y, raw):
    return (raw - y) ** 3, 3 * (raw - y) ** 2 + 1


OTHER_LOSSES = ["binary", "multiclass", "lambdarank", cubic]


def fit_any(loss, X, y, **params):
    if loss["objective"] == "lambdarank":
        return SilvicRanker(**params).fit(X, classes(y, 4), qid=np.arange(len(y)) % 9)
    if loss["objective"] in ("binary", "multiclass"):
        return SilvicClassifier(**params).fit(
            X, classes(y, 2 if loss["objective"] == "binary" else 3)
        )
    return SilvicRegressor(**loss, **params).fit(X, in_range(y, loss))


@pytest.mark.parametrize(
    "loss",
    REGRESSION_LOSSES + [{"objective": o} for o in OTHER_LOSSES],
    ids=lambda loss: str(loss).split(" at ")[0],
)
@settings(max_examples=15)
@pytest.mark.filterwarnings("ignore:The training loss ended higher")
@allow_rare_levels
@given(awkward_data(), tree_settings(), st.sampled_from([2, 3, "auto"]), st.sampled_from([-1, 1]))
def test_scores_are_monotone(loss, data, params, bits, direction):
    X, y, categorical = data
    wavy = np.random.default_rng(0).normal(size=(len(y), 2))
    X, y = np.hstack([X, wavy]), y + 2 * np.sin(4 * wavy[:, 0]) + direction * wavy @ [1, -1]
    j = X.shape[1] - 2
    params |= {"gradient_bits": bits, "categorical_features": categorical, "learning_rate": 0.5}
    model = fit_any(loss, X, y, monotone_constraints={j: direction, j + 1: -direction}, **params)
    for column, sign in ((j, direction), (j + 1, -direction)):
        grid = np.repeat(X[:20], 60, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 60), 20)
        assert (sign * np.diff(model._model.raw_scores(grid, 1).reshape(-1, 60)) >= 0).all()


@pytest.mark.parametrize(
    "constraints",
    [{"monotone_constraints": [1, -1, 0, 0, 1]}, {"interaction_constraints": [[0, 2], [1, 2, 3]]}],
    ids=str,
)
def test_constrained_trees_are_lightgbms(constraints):
    X, y = numerical(3000)
    params = {
        "n_estimators": 5,
        "num_leaves": 10,
        "max_bin": 255,
        "min_child_samples": 20,
        **constraints,
    }
    theirs = lightgbm.LGBMRegressor(verbose=-1, **params).fit(X, y).predict(X)
    assert_close(SilvicRegressor(**params).fit(X, y).predict(X), theirs, 1e-5)


@allow_rare_levels
@given(problems_of_every_kind())
def test_each_path_stays_within_one_group(problem):
    model, X, *rest = problem
    groups = model.interaction_constraints or [range(0, X.shape[1], 2), [X.shape[1] - 1]]
    for tree in trees_of(model.set_params(interaction_constraints=groups).fit(X, *rest)):
        paths = {0: set()}
        for node, branch in enumerate(tree.branches):
            paths[branch.left] = paths[branch.right] = paths[node] | {branch.feature}
        assert all(any(path <= set(group) for group in groups) for path in paths.values())


def test_names_and_positions_agree_and_survive_model_txt(tmp_path):
    X, y = mixed_frame(800)
    X["city"] = X["city"].astype("category")

    def fit(monotone=None, interaction=None):
        model = SilvicRegressor(n_estimators=5, monotone_constraints=monotone)
        return model.set_params(interaction_constraints=interaction).fit(X, y)

    named = fit({"income": -1, 0: 1}, [{"age", "size"}, ["city", 2]])
    assert model_bytes(named) == model_bytes(fit(np.array([1, 0, -1, 0]), [[3, 0], [1, 2]]))
    assert model_bytes(named) != model_bytes(fit()) == model_bytes(fit([0] * 4, [range(4)]))
    assert named.to_lightgbm().dump_model()["monotone_constraints"] == [1, 0, -1, 0]
    named.save_model(tmp_path / "model.txt")
    assert load_model(tmp_path / "model.txt").get_params() == named.get_params()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotone_constraints": [1, 0]}, "2 entries, but X has 4"),
        ({"monotone_constraints": [2, 0, 0, 0]}, "not 2"),
        ({"monotone_constraints": {"agee": 1}}, "'agee', which is neither"),
        ({"monotone_constraints": {"age": 1, 0: -1}}, "both by name and by position"),
        ({"monotone_constraints": {"city": 1}}, "'city', which is categorical"),
        ({"interaction_constraints": ["age", "city"]}, "lists of columns, not 'age'"),
        ({"interaction_constraints": [[0], []]}, "non-empty"),
        ({"interaction_constraints": [[0, 4]]}, "contains 4"),
    ],
)
def test_bad_constraints_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        SilvicRegressor(**params).fit(*mixed_frame(100))


@pytest.mark.parametrize("objective", ["absolute_error", "quantile"])
def test_a_constrained_tree_of_medians_never_raises_the_loss(objective):
    """The gradients' signs may favour a split whose medians break the constraint."""
    model = SilvicRegressor(
        objective=objective, n_estimators=1, num_leaves=2, min_child_samples=1, learning_rate=1
    )
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X, y, weights = rng.integers(3, size=(12, 1)), rng.standard_cauchy(12), rng.random(12)
        fitted = model.set_params(monotone_constraints=[1], early_stopping=False)
        scores = fitted.fit(X, y, weights, X_val=X, y_val=y, sample_weight_val=weights).train_score_
        assert scores[1] >= scores[0] - 1e-9
