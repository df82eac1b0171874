"""What holds for any mix of options and data. tests/gpu draws the same fits for the GPUs."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from support.core import assert_close, model_bytes, raw_scores, trees_of
from support.data import allow_rare_levels
from support.drawn_fits import drawn_fits

from sklearn_silvic import SilvicClassifier, load_model

# A drawn constraint may run against the data, and then the warning is right.
pytestmark = pytest.mark.filterwarnings("ignore:The training loss ended higher")


def hessians_can_vanish(model):
    return model.objective not in ("squared_error", "absolute_error", "huber", "quantile", "mape")


@allow_rare_levels
@given(drawn_fits())
def test_predictions_are_finite_and_limits_are_kept(drawn):
    model = drawn.run()
    for method in ("predict", "predict_proba", "predict_log_proba", "predict_contributions"):
        assert not hasattr(model, method) or np.isfinite(getattr(model, method)(drawn.X)).all()
    assert 1 <= model.best_iteration_ <= model.n_iter_ <= model.n_estimators
    n_features = model._model.schema.n_features
    thresholds = [set() for _ in range(n_features)]
    longest_step = model.max_delta_step
    if longest_step == "auto":
        longest_step = min(10, 1 / model.learning_rate) if hessians_can_vanish(model) else np.inf
    for tree in trees_of(model):
        assert len(tree.leaves) <= model.num_leaves
        # DART scales a tree's gains with its values.
        depths, least_gain = {0: 0}, model.min_split_gain * (tree.shrinkage / model.learning_rate)
        for node, branch in enumerate(tree.branches):
            depths[branch.left] = depths[branch.right] = depths[node] + 1
            # The limit applies to the mixture that was searched, and the record is of all outputs.
            assert branch.gain > least_gain or model._model.trees.has_vector_leaves
            thresholds[branch.feature].add(branch.threshold)
        assert max(depths.values()) <= (model.max_depth or np.inf)
        n_used = len({branch.feature for branch in tree.branches})
        assert n_used <= np.ceil(model.colsample_bytree * n_features)
        for leaf in tree.leaves:
            assert abs(leaf.value) <= model.learning_rate * longest_step + 1e-12
            if tree.branches:
                assert model.min_child_samples == "auto" or leaf.count >= model.min_child_samples
                assert leaf.weight > 0
                assert model.min_child_weight == "auto" or leaf.weight >= model.min_child_weight
    assert max(map(len, thresholds)) <= (255 if model.max_bin == "auto" else model.max_bin)


@allow_rare_levels
@given(drawn_fits())
def test_constraints_are_kept(drawn):
    model, X = drawn.run(), drawn.X
    for j, direction in enumerate(model.monotone_constraints or ()):
        values = np.unique([-np.inf, np.inf, *X[~np.isnan(X[:, j]), j]])
        grid = np.repeat(X[:4], len(values), axis=0)
        grid[:, j] = np.tile(values, 4)
        assert (
            direction * np.diff(model._model.raw_scores(grid, 1).reshape(-1, len(values))) >= 0
        ).all()
    groups = model.interaction_constraints or [range(X.shape[1])]
    columns = [{j} for j in range(X.shape[1])]
    columns += [set(own.columns) for own in model._model.schema.derived_features]
    for tree in trees_of(model):
        paths = {0: set()}
        for node, branch in enumerate(tree.branches):
            paths[branch.left] = paths[branch.right] = paths[node] | columns[branch.feature]
        assert all(any(path <= set(group) for group in groups) for path in paths.values())


def neutral_settings(model, n_columns):
    """For each option that is off, another way to say so."""
    default = type(model)().get_params()
    unused = {name for name, value in model.get_params().items() if value == default[name]}
    by_option = {
        "max_depth": {"max_depth": model.num_leaves},
        "max_delta_step": {} if hessians_can_vanish(model) else {"max_delta_step": 1e300},
        "subsample": {"subsample": 0.5, "subsample_freq": 0},
        "subsample_for_bin": {"subsample_for_bin": 10**9},
        "extra_trees": {"extra_seed": 99},
        "monotone_constraints": {"monotone_constraints": [0] * n_columns},
        "interaction_constraints": {"interaction_constraints": [range(n_columns)]},
        "class_weight": {"class_weight": {0: 1, 1: 1}},
        "warm_start": {"warm_start": model.boosting_type != "dart"},
    }
    return {
        name: value for key in by_option.keys() & unused for name, value in by_option[key].items()
    }


@allow_rare_levels
@given(drawn_fits())
def test_neutral_values_change_nothing(drawn):
    model, (n_rows, n_columns) = drawn.run(), drawn.X.shape
    shape = (
        (n_rows, model._model.trees.n_outputs) if isinstance(model, SilvicClassifier) else n_rows
    )
    arguments = {"sample_weight": np.ones(n_rows), "init_score": np.zeros(shape)} | drawn.arguments
    again = drawn.run(arguments, **neutral_settings(model, n_columns))
    assert model_bytes(again) == model_bytes(model)


@pytest.mark.usefixtures("eager_threads")
@allow_rare_levels
@given(drawn_fits())
def test_threads_change_nothing(drawn):
    models = [drawn.run(n_jobs=n) for n in (1, 2, 3, 8)]
    assert len({(model_bytes(model), model.predict(drawn.X).tobytes()) for model in models}) == 1


@pytest.mark.filterwarnings("ignore:To predict with this model, LightGBM needs")
@allow_rare_levels
@given(drawn_fits())
def test_saving_changes_nothing(tmp_path, drawn):
    model, X = drawn.run(), drawn.X
    unpickled = pickle.loads(pickle.dumps(model))
    assert model_bytes(unpickled) == model_bytes(model)
    np.testing.assert_array_equal(unpickled.predict(X), model.predict(X))

    if hasattr(model, "select_output"):
        model = model.select_output(model._model.trees.n_outputs - 1)
    thresholds = [branch.threshold for tree in trees_of(model) for branch in tree.branches]
    try:
        model.save_model(tmp_path / "model.txt")
    except ValueError:
        assert model.linear_tree == "bounded" or min(map(abs, thresholds)) < 1e-35
        return
    loaded = load_model(tmp_path / "model.txt")
    assert type(loaded) is type(model)
    assert loaded.model_to_string() == model.model_to_string()
    assert_close(raw_scores(loaded, X), raw_scores(model, X))
