"""The GPU's models and sums are the CPU's, byte for byte. These run on a real GPU too."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.base import clone
from support.additive import with_additive_start
from support.core import make_dataset, model_bytes, trees_of
from support.data import (
    REGRESSION_LOSSES,
    allow_rare_levels,
    classes,
    every_storage,
    in_range,
    mixed_frame,
    numerical,
    queries,
)
from support.drawn_fits import drawn_fits

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor, SilvicSurvival, _core

BLOCK_ROWS = 8191
SMALL = {"n_estimators": 2, "num_leaves": 6}


def squared(y, raw):
    return raw - y, np.ones_like(y)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"subsample": 0.6},
        {"colsample_bytree": 0.5, "colsample_bynode": 0.7},
        {"extra_trees": True},
        {"path_smooth": 20, "early_stopping": True},
        {"split_sample": 0.4},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_losses_and_options_on_nan_levels_and_sparse_columns(
    same_model, n_classes, weighted, settings
):
    X, y, categorical = every_storage(2000)
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    kind = SilvicClassifier if n_classes else SilvicRegressor
    model = kind(n_estimators=2, num_leaves=12, categorical_features=categorical, **settings)
    same_model(model, X, classes(y, n_classes) if n_classes else y, weights)


@pytest.mark.parametrize("bits", range(2, 25))
def test_every_precision(same_model, bits):
    X, y = numerical(400)
    same_model(SilvicRegressor(**SMALL, gradient_bits=bits), X, y)
    same_model(SilvicClassifier(**SMALL, gradient_bits=bits), X, y > 0)


# A drawn fit may do its data no good, and then the warning is right.
@pytest.mark.filterwarnings("ignore:The training loss ended higher")
@allow_rare_levels
@given(drawn_fits())
@pytest.mark.usefixtures("gpu")
def test_drawn_fits(device, drawn):
    if device == "cuda":  # which refuses linear leaves, vector leaves and DART
        plain = type(drawn.model)().get_params()
        names = plain.keys() & {"linear_tree", "multi_strategy", "boosting_type"}
        drawn.model.set_params(**{name: plain[name] for name in names})
    assert model_bytes(drawn.run(device=device)) == model_bytes(drawn.run(device="cpu"))


@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, {"objective": squared}], ids=range(11))
def test_every_regression_loss_under_constraints(same_model, loss):
    X, y = numerical(600)
    model = SilvicRegressor(**SMALL, **loss, monotone_constraints={0: 1}, subsample=0.9)
    same_model(model, X, in_range(y, loss))


@pytest.mark.usefixtures("gpu")
def test_vector_leaves(device):
    X, y = numerical(600)
    model = SilvicClassifier(**SMALL, multi_strategy="multi_output_tree", device="cpu")
    expected = model_bytes(model.fit(X, classes(y, 5)))
    if device == "cuda":
        with pytest.raises(ValueError, match=r'multi_strategy.* device="cuda"'):
            model.set_params(device=device).fit(X, classes(y, 5))
    else:
        assert model_bytes(model.set_params(device=device).fit(X, classes(y, 5))) == expected
        assert model.device_ == device


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    "choice",
    [
        {"boosting_type": "dart", "skip_drop": 0, "drop_rate": 0.5},
        {"objective": "normal"},
        {"objective": "cox"},
        {"objective": "aft"},
        {"linear_tree": True},
    ],
    ids=str,
)
def test_what_metal_fits_and_cuda_refuses_by_name(device, choice):
    X, y = numerical(400)
    kind = SilvicRegressor
    if choice.get("objective") in ("cox", "aft"):
        kind, y = SilvicSurvival, np.column_stack([X[:, 1] < 1, np.exp(y)])
    model = kind(**SMALL, **choice, device=device)
    if device == "cuda":
        with pytest.raises(ValueError, match=f'{next(iter(choice))}.* device="cuda"'):
            model.fit(X, y)
    else:
        on_cpu = clone(model).set_params(device="cpu").fit(X, y)
        assert (model_bytes(model.fit(X, y)), model.device_) == (model_bytes(on_cpu), device)


@pytest.mark.parametrize("choice", [{}, {"level_statistics": True, "word_model": True}], ids=str)
def test_dates_text_ids_and_an_offset(same_model, choice):
    rng, hours = np.random.default_rng(0), np.arange(900)
    users, words = rng.integers(50, size=900), rng.integers(20, size=(900, 4))
    X = pd.DataFrame(
        {
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            "user": [f"u{k}" for k in users],
            "note": [" ".join(f"w{k}" for k in row) for row in words],
            "base": rng.normal(size=900),
        }
    )
    y = (hours % 24 > 8) + np.sin(users) + 2 * (words == 3).any(axis=1) + X.base
    same_model(SilvicRegressor(**SMALL, **choice, offset_column="base", early_stopping=True), X, y)


def test_ranking(same_model):
    X, y, qid = queries(40)
    same_model(SilvicRanker(**SMALL), X, y, qid=qid)


def test_several_groups_of_which_one_is_full(same_model):
    X, y = numerical(3000, 110)
    X[:, 32] = np.arange(3000) % 32
    X[:, 33:45] = X[:, 33:45].round()
    X[:, 45:] = X[:, 45:] > 0
    features = _core.describe_features(make_dataset(X, max_bin=255))
    bins = np.bincount([f["group"] for f in features], [f["n_bins"] for f in features])
    assert (len(bins), bins[0]) == (3, 8192)
    same_model(SilvicRegressor(**SMALL, max_bin=255), X, y + X[:, 32] / 9 + X[:, 40] + X[:, -1])


@pytest.mark.parametrize("excess", [-1, 0, 1])
@pytest.mark.parametrize("limit", [16 * 32, 2048, BLOCK_ROWS, 2 * BLOCK_ROWS])
def test_row_counts_around_each_block_limit(same_model, options, limit, excess):
    options.wanted_blocks = 1
    X, y = numerical(limit + excess, 3)
    same_model(SilvicClassifier(n_estimators=1, num_leaves=4), X, y > 0)


@pytest.mark.parametrize("weight", [None, 2])
@pytest.mark.parametrize("bits", [6, 12, 13, 19, 20, 24])
def test_blocks_that_each_fill_one_bin_at_the_extreme_gradient(same_model, options, bits, weight):
    options.wanted_blocks = 1
    y = np.repeat([1.0, -1.0], BLOCK_ROWS + 1)
    model = SilvicRegressor(n_estimators=1, gradient_bits=bits)
    same_model(model, y[:, None], y, weight and np.full(len(y), weight), kernels=["add_blocks"])


def test_several_targets(same_model):
    X, y = numerical(600)
    same_model(SilvicRegressor(**SMALL, early_stopping=True), X, np.column_stack([y, X[:, 0]]))


def test_more_leaves_than_a_block_or_a_batch_holds(same_model):
    X, y = numerical(4000, 3)
    model = SilvicRegressor(n_estimators=1, num_leaves=1100, min_child_samples=1, max_bin=32)
    assert len(trees_of(same_model(model, X, y + np.arange(4000) % 7))[0].leaves) > 900


def test_a_warm_start_moves_between_devices(same_model, device):
    X, y = numerical(600)
    model = SilvicRegressor(**SMALL, warm_start=True, device="cpu").fit(X, y)
    model.set_params(n_estimators=3, device=device).fit(X, y)
    model.set_params(n_estimators=4, device="cpu").fit(X, y)
    assert model_bytes(model) == model_bytes(same_model(clone(model), X, y))


def test_trees_continue_an_additive_start(gpu, device):
    X, y = numerical(600)
    X = pd.DataFrame(X).add_prefix("x")
    on_cpu, on_gpu = (
        with_additive_start(SilvicRegressor(**SMALL, device=own), X, y, X.columns).fit(X, y)
        for own in ("cpu", device)
    )
    assert on_gpu.device_ == device
    assert model_bytes(on_gpu) == model_bytes(on_cpu)


def test_a_model_from_the_gpu_loads_and_predicts_without_one(same_model, options):
    X, y = mixed_frame(1000)
    fitted = same_model(SilvicRegressor(**SMALL, early_stopping=True), X, y)
    options.stand_in = "no such library"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def depth(tree, node=0):
    if node < 0:
        return 0
    return 1 + max(depth(tree, tree.branches[node].left), depth(tree, tree.branches[node].right))


def test_the_host_waits_about_once_for_each_level_of_a_tree(stand_in, device):
    X, y = numerical(5000, 100)
    waits = []
    model = SilvicClassifier(n_estimators=2, num_leaves=31, max_bin=15, device=device)
    model.fit(X, y > 0, callback=lambda *_: waits.append(stand_in.count("wait")))
    # The first tree also waits while its memory is allocated.
    tree = trees_of(model)[1]
    assert len(tree.leaves) == 31
    # CUDA also waits for the gradients' sizes, the root's sums and the leaves' sums.
    assert 0 < waits[1] - waits[0] <= depth(tree) + (5 if device == "cuda" else 2) < 20


@pytest.mark.parametrize("settings", [{"score_training": True}, {"early_stopping": True}], ids=str)
@pytest.mark.parametrize("objective", ["squared_error", "mape", "cross_entropy"])
def test_several_scores_and_training_scores(same_model, objective, settings):
    X, y = numerical(400)
    model = SilvicRegressor(**SMALL, **settings, objective=objective, scoring=["loss", "r2"])
    assert len(set(same_model(model, X, 1 / (1 + np.exp(-y))).train_score_)) == 3


@pytest.mark.parametrize("max_bin", [300, 20_000])
def test_numerical_features_with_more_bins_than_a_byte_holds(same_model, max_bin):
    X, y = numerical(12_000, 3, missing=0.1)
    X[:, 2] = X[:, 2].round(1)
    same_model(SilvicRegressor(**SMALL, max_bin=max_bin, min_data_in_bin=1), X, y)
