"""However rows are spread over workers, the model has the bytes of a local fit."""

from importlib import import_module

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.cluster import busy_workers, on_cluster, place, workers_of
from support.core import model_bytes
from support.data import (
    REGRESSION_LOSSES,
    classes,
    every_storage,
    in_range,
    mixed_frame,
    numerical,
    queries,
    with_raw_columns,
)

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor
from sklearn_silvic._fitting import pace

X, Y = numerical(1200, missing=0.1)
# Shares of the rows, and the worker that holds each.
SCATTERED = (5, 0, 1, 9, 0.01, 4), (1, 0, 2, 0, 1, 2)
TEXT_COLUMNS = pytest.mark.filterwarnings("ignore:To predict with this model, LightGBM needs")


def assert_same(remote, local):
    assert model_bytes(remote) == model_bytes(local)
    if local._model.trees.n_outputs == 1 and local.offset_column is None:
        assert remote.model_to_string() == local.model_to_string()
    assert vars(remote.to_local()).keys() == vars(local).keys()
    for name in ("n_iter_", "train_score_", "validation_score_", "is_categorical_", "classes_"):
        np.testing.assert_array_equal(
            getattr(remote, name, None), getattr(local, name, None), strict=True
        )


def compare(client, local, layout=SCATTERED, **arguments):
    placed = {name: place(client, values, *layout) for name, values in arguments.items()}
    remote = on_cluster(local).fit(**placed)
    assert_same(remote, local.fit(**arguments))
    return remote


@pytest.mark.parametrize(
    ("shares", "owners", "n_workers"),
    [
        ((1,), (0,), 1),
        ((1, 2, 3), (1, 1, 1), 1),
        ((1, 1), (0, 1), 2),
        ((3, 0, 1, 1), (2, 1, 0, 2), 2),
        ((1, 1, 1), (2, 1, 0), 3),
        (*SCATTERED, 3),
    ],
)
def test_workers_and_partitionings(client, shares, owners, n_workers):
    X, y, categorical = every_storage(3000)
    local = SilvicRegressor(
        n_estimators=2, categorical_features=categorical, subsample=0.7, subsample_for_bin=1000
    )
    busy = []
    remote = on_cluster(local).fit(
        place(client, X, shares, owners),
        place(client, y, shares, owners),
        callback=lambda *_: busy.append(len(busy_workers(client))),
    )
    assert busy == [n_workers] * 2
    assert_same(remote, local.fit(X, y))


@pytest.mark.parametrize("loss", REGRESSION_LOSSES, ids=lambda loss: loss["objective"])
def test_losses_with_weights_and_offsets(client, loss):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(size=len(Y)) * (rng.random(len(Y)) < 0.8)
    local = SilvicRegressor(n_estimators=2, num_leaves=8, subsample=0.8, **loss)
    compare(client, local, X=X, y=in_range(Y, loss), sample_weight=weights, init_score=Y / 10)


@pytest.mark.parametrize(
    "settings",
    [
        {"extra_trees": True, "path_smooth": 5, "colsample_bynode": 0.6, "colsample_bytree": 0.8},
        {"monotone_constraints": [1, 0, -1, 0, 0], "interaction_constraints": [[0, 2], [1, 3]]},
        {"linear_tree": True, "subsample": 0.8},
        {"objective": lambda y, raw: (raw - y, np.ones_like(y))},
    ],
)
def test_options_on_two_targets(client, settings):
    compare(client, SilvicRegressor(n_estimators=2, **settings), X=X, y=np.column_stack([Y, -Y]))


@pytest.mark.parametrize("first", [0, 1, 0.3])
def test_a_worker_whose_weights_are_all_alike(client, first):
    weights = np.concatenate([np.full(600, first), np.random.default_rng(0).lognormal(size=600)])
    local = SilvicClassifier(n_estimators=2, subsample=0.5, early_stopping=True)
    labels = np.array(["no", "yes"], dtype=object)[classes(Y, 2)]
    compare(client, local, ((1, 1), (0, 1)), X=X, y=labels, sample_weight=weights)


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 0, "b": 2.5}])
def test_a_class_that_one_partition_has(client, class_weight):
    labels = np.array(["b", "c"])[classes(Y, 2)]
    labels[:40] = "a"
    local = SilvicClassifier(n_estimators=2, class_weight=class_weight, subsample=0.8)
    weights = np.random.default_rng(0).lognormal(size=len(Y))
    compare(client, local, X=X, y=labels, sample_weight=weights)


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicClassifier])
def test_early_stopping_on_held_out_rows(client, kind):
    local = kind(early_stopping=True, n_iter_no_change=2, learning_rate=0.9, num_leaves=8)
    remote = compare(client, local, X=X, y=Y if kind is SilvicRegressor else classes(Y, 3))
    assert remote.best_iteration_ < remote.n_iter_ < 100


@TEXT_COLUMNS
def test_a_worker_with_only_validation_rows(client):
    X, y = mixed_frame(1000)
    y = pd.Series(np.array(["low", "high"])[classes(y, 2)])
    local = SilvicClassifier(n_estimators=4, num_leaves=8)
    training, held_out = {"X": X[:800], "y": y[:800]}, {"X_val": X[800:], "y_val": y[800:]}
    remote = on_cluster(local).fit(
        **{name: place(client, values, (1, 1), (1, 2)) for name, values in training.items()},
        **{name: place(client, values, (1,), (0,)) for name, values in held_out.items()},
    )
    assert_same(remote, local.fit(**training, **held_out))


@TEXT_COLUMNS
def test_levels_are_counted_over_all_partitions(client):
    """Of two rare levels, one reaches three rows only in total. The categories are unknown."""
    X, y = mixed_frame(1200)
    X.loc[[0, 500, 1199], "city"] = "thinly spread"
    X.loc[[1, 501], "city"] = "too rare"
    X.loc[1100:1150, "city"] = "in one partition"
    X["size"] = X["size"].astype(str)
    frame = dd.from_pandas(X.assign(y=y), npartitions=5).astype({"size": "category"})
    assert not frame["size"].cat.known
    local = SilvicRegressor(n_estimators=3, min_data_per_group=5)
    remote = on_cluster(local).fit(frame.drop(columns="y"), frame["y"])
    assert_same(remote, local.fit(X.astype({"size": "category"}), y))
    levels = remote._model.schema.levels[1].values
    assert {"thinly spread", "in one partition"} <= set(levels)
    assert "too rare" not in levels
    compare(client, local, X=X, y=y)


def test_inputs_that_are_cut_differently(client):
    local = SilvicRegressor(n_estimators=2)
    weights = np.abs(Y)
    remote = on_cluster(local).fit(
        da.from_array(X, chunks=(500, 2)),
        dd.from_pandas(pd.Series(Y), npartitions=7),
        weights,
        init_score=da.from_array(Y / 5, chunks=130),
    )
    assert_same(remote, local.fit(X, Y, weights, init_score=Y / 5))


def test_sparse_partitions(client):
    X, y, _ = every_storage(2000)
    compare(client, SilvicRegressor(n_estimators=2), X=sparse.csr_matrix(X), y=y)


def test_a_warm_start(client):
    local = SilvicRegressor(n_estimators=2, warm_start=True)
    remote = compare(client, local, X=X, y=Y).set_params(n_estimators=4)
    remote.fit(da.from_array(X, chunks=(300, -1)), Y)
    assert_same(remote, local.set_params(n_estimators=4).fit(X, Y))


def test_ranking(client):
    X, y, qid = queries(60)
    shares = np.add.reduceat(np.bincount(qid), [0, 10, 25, 50])
    names = np.array([f"query {i * 7 % 60}" for i in qid], dtype=object)
    local = SilvicRanker(n_estimators=3, num_leaves=8, early_stopping=True, subsample=0.8)
    compare(client, local, (shares, (0, 1, 2, 0)), X=X, y=y, qid=names)
    # A query may span the partitions of one worker, but not those of two.
    compare(client, local, ((shares[0] - 3, 3, sum(shares[1:])), (0, 0, 1)), X=X, y=y, qid=qid)
    with pytest.raises(ValueError, match="query 9 of qid lie on more than one worker"):
        compare(client, local, ((shares[0] - 3, 3, sum(shares[1:])), (0, 1, 1)), X=X, y=y, qid=qid)


def test_a_small_table_of_counts(client):
    local = SilvicRegressor(n_estimators=5, subsample=0.8)
    compare(client, local, X=X[:40], y=Y[:40], sample_weight=np.arange(40.0) % 4)


def test_offsets_in_a_column_and_extremes_outside_the_binning_sample(client):
    local = SilvicRegressor(n_estimators=3, offset_column=5, subsample_for_bin=100)
    table = np.c_[X, Y / 2]
    remote = compare(client, local, X=table, y=Y)
    assert remote.score(da.from_array(table, (500, -1)), Y) == local.score(table, Y)


def test_a_score_needs_the_offsets_of_the_fit(client):
    local, rows = SilvicRegressor(n_estimators=3), da.from_array(X, (500, -1))
    remote = compare(client, local, X=X, y=Y, init_score=Y / 2)
    offsets = da.from_array(Y / 2, 500)
    assert remote.score(rows, Y, init_score=offsets) == local.score(X, Y, init_score=Y / 2)
    with pytest.raises(ValueError, match="init_score"):
        remote.score(rows, Y)


@TEXT_COLUMNS
@pytest.mark.parametrize("learned", [False, True])
def test_derived_features(client, learned):
    frame, y = mixed_frame(900)
    local = SilvicRegressor(n_estimators=6, level_statistics=learned, word_model=learned)
    remote = compare(client, local, X=with_raw_columns(frame), y=y)
    placed = place(client, with_raw_columns(frame), *SCATTERED)
    np.testing.assert_array_equal(
        remote.predict(placed).compute(), local.predict(with_raw_columns(frame))
    )


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicClassifier])
def test_an_id_that_explains_a_little(client, kind):
    ids = np.random.default_rng(0).integers(90, size=len(Y))
    y = Y / Y.std() + np.sin(ids)
    model = kind(n_estimators=4, categorical_features=[X.shape[1]])
    compare(client, model, X=np.c_[X, ids], y=y if kind is SilvicRegressor else classes(y, 3))


def test_vector_leaves(client):
    settings = {"n_estimators": 4, "multi_strategy": "multi_output_tree"}
    compare(client, SilvicClassifier(**settings, subsample=0.7), X=X, y=classes(Y, 9))
    compare(
        client, SilvicRegressor(**settings, objective="quantile", quantile=[0.2, 0.7]), X=X, y=Y
    )


def test_workers_whose_clocks_disagree_keep_their_threads(client):
    """A worker that changed its threads alone would fall out of step with the others."""
    usual, model = pace.LONG_ITERATION, SilvicRegressor(n_estimators=12, num_leaves=2, n_jobs=2)

    def set_limit(seconds):
        import_module("sklearn_silvic._fitting.pace").LONG_ITERATION = seconds

    client.run(set_limit, 0)
    client.run(set_limit, np.inf, workers=workers_of(client)[:1])
    try:
        remote = on_cluster(model).fit(place(client, X, *SCATTERED), place(client, Y, *SCATTERED))
    finally:
        client.run(set_limit, usual)
    assert_same(remote, model.fit(X, Y))
