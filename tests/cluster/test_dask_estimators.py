"""Parameters, predictions, pickles and refusals of the Dask estimators."""

import inspect
import pickle
import runpy
import warnings
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from distributed import wait
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning, NotFittedError
from support.cluster import from_futures, on_cluster, place, workers_of
from support.core import model_bytes
from support.data import classes, mixed_frame, numerical, queries

from sklearn_silvic import SilvicClassifier, SilvicRanker, SilvicRegressor
from sklearn_silvic._compat import SKLEARN
from sklearn_silvic.dask import DaskSilvicRegressor

X, Y = numerical(600)
LAYOUT = (2, 0, 1), (0, 1, 2)


@pytest.mark.parametrize("kind", [SilvicRegressor, SilvicClassifier, SilvicRanker])
def test_the_parameters_are_the_local_ones_and_a_client(kind):
    remote = type(on_cluster(kind()))
    parameters = dict(inspect.signature(remote).parameters)
    assert all(f"\n{name} : " in remote.__doc__ for name in parameters)
    assert parameters.pop("client").default is None
    assert parameters == dict(inspect.signature(kind).parameters)


def test_every_kind_of_prediction(client):
    X, y = mixed_frame(600)
    y = np.array(["a", "b", "c"])[classes(y, 3)]
    frame = place(client, X, *LAYOUT)
    remote = on_cluster(SilvicClassifier(n_estimators=2)).fit(frame, y)
    local = remote.to_local()
    assert type(local) is SilvicClassifier
    staged = ["predict", "predict_proba", "predict_log_proba", "decision_function"]
    for name in [*staged, "apply", "predict_contributions"]:
        expected, found = getattr(local, name)(X), getattr(remote, name)(frame)
        assert isinstance(found, da.Array)
        assert (found.dtype, found.shape[1:]) == (expected.dtype, expected.shape[1:])
        np.testing.assert_array_equal(found.compute(), expected)
        np.testing.assert_array_equal(getattr(remote, name)(X), expected)
    for name in staged:
        stages = dask.compute(*getattr(remote, f"staged_{name}")(frame))
        np.testing.assert_array_equal(stages, list(getattr(local, f"staged_{name}")(X)))
    assert remote.score(frame, da.from_array(y, 100)) == local.score(X, y)


def test_predictions_wait_until_they_are_computed(client):
    remote = DaskSilvicRegressor(n_estimators=1).fit(da.from_array(X), Y)
    predictions = remote.predict(da.from_delayed(dask.delayed(lambda: 1 / 0)(), (9, 5), float))
    assert predictions.shape == (9,)
    with pytest.raises(ZeroDivisionError):
        predictions.compute()


def test_predictions_with_offsets_and_as_a_new_column(client):
    y = np.exp(Y / 4)
    remote = DaskSilvicRegressor(objective="poisson", n_estimators=2).fit(da.from_array(X), y)
    expected = remote.to_local().predict(X, raw_score=True, init_score=Y)
    for table in (da.from_array(X, (250, 3)), place(client, X, *LAYOUT)):
        for offsets in (Y, da.from_array(Y, 70), place(client, Y, *LAYOUT)):
            found = remote.predict(table, raw_score=True, init_score=offsets)
            np.testing.assert_array_equal(found.compute(), expected)
    frame = dd.from_array(X, chunksize=250)
    frame["prediction"] = remote.predict(frame)
    np.testing.assert_array_equal(frame.compute()["prediction"], remote.predict(X))


def test_a_rankers_score(client):
    X, y, qid = queries(20)
    remote = on_cluster(SilvicRanker(n_estimators=2)).fit(da.from_array(X), y, qid=qid)
    found = remote.score(da.from_array(X, (99, -1)), y, qid=da.from_array(qid))
    assert found == remote.to_local().score(X, y, qid=qid)


def test_a_clone_keeps_the_client_and_a_pickle_does_not(client):
    remote = DaskSilvicRegressor(client=client, n_estimators=2).fit(da.from_array(X), Y)
    assert clone(remote).client is client
    assert not hasattr(clone(remote), "n_iter_")
    stored = pickle.dumps(remote)
    assert b"distributed" not in stored
    assert b"dask" not in pickle.dumps(remote.to_local())
    loaded = pickle.loads(stored)
    assert (loaded.client, remote.client) == (None, client)
    assert model_bytes(loaded) == model_bytes(remote)


def test_a_persisted_frame_is_not_held_a_second_time(client):
    frame = dd.from_array(X, chunksize=200).persist()
    wait(frame)

    def held_frames():
        found = client.run(
            lambda dask_worker: [k for k, v in dask_worker.data.items() if hasattr(v, "columns")]
        )
        return {str(key) for keys in found.values() for key in keys}

    before, during = held_frames(), []
    DaskSilvicRegressor(n_estimators=1).fit(
        frame, Y, callback=lambda *_: during.append(held_frames())
    )
    assert during[0] <= before
    assert len(frame.compute()) == len(X)


def test_rows_stay_on_their_workers(client):
    parts = np.array_split(X, 3)
    futures = [
        client.scatter(p, workers=[w], hash=False)
        for p, w in zip(parts, workers_of(client), strict=True)
    ]
    before, during = dict(client.who_has(futures)), []
    DaskSilvicRegressor(n_estimators=1).fit(
        from_futures(futures, X),
        Y,
        callback=lambda *_: during.append(dict(client.who_has(futures))),
    )
    assert during == [before]


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"X": X}, "X must be a Dask array or data frame, not ndarray"),
        ({}, {"X_val": X, "y_val": Y}, "X_val must be a Dask array"),
        ({}, {"X": da.from_array(X)[:0]}, "X must have from 1 to"),
        ({}, {"X": da.from_array(Y)}, "Expected 2D array"),
        ({}, {"y": None}, "requires y to be passed"),
        ({}, {"y": da.from_array(Y[1:], 100)}, "y has 599 entries for 600 rows"),
        ({}, {"sample_weight": 0 * Y}, "zero for every row"),
        ({"early_stopping": True, "scoring": "r2"}, {}, 'needs scoring="loss"'),
        ({"boosting_type": "dart"}, {}, "dart.* cannot be used on a cluster"),
        ({"client": "tcp://127.0.0.1"}, {}, "'client' parameter"),
    ],
)
def test_refusals(client, settings, arguments, message):
    remote = DaskSilvicRegressor(**settings)
    with pytest.raises((TypeError, ValueError), match=message):
        remote.fit(**{"X": place(client, X, *LAYOUT), "y": Y} | arguments)
    with pytest.raises(NotFittedError):
        remote.set_params(client=None).predict(da.from_array(X))


def test_partitions_with_other_columns_are_refused(client):
    X, y = mixed_frame(100)
    parts = [X[:50], X[50:][X.columns[::-1]]]
    futures = [
        client.scatter(p, workers=[w]) for p, w in zip(parts, workers_of(client), strict=False)
    ]
    with pytest.raises(ValueError, match="partitions of X differ in their columns"):
        DaskSilvicRegressor().fit(from_futures(futures, X), y)


def test_a_workers_warnings_reach_the_client_once_in_every_fit(client):
    def noisy(y, raw):
        warnings.warn("from the objective", FutureWarning, stacklevel=1)
        return raw - y, np.ones(len(y))

    remote = DaskSilvicRegressor(objective=noisy, n_estimators=3)
    table = place(client, X, *LAYOUT)
    for _ in range(2):
        with warnings.catch_warnings(record=True, action="always") as caught:
            remote.fit(table, Y[:, None])
        ours = [warning.category for warning in caught if warning.filename == __file__]
        assert ours == [DataConversionWarning, FutureWarning]


def test_missing_names_are_reported_on_the_client(client):
    frame = pd.DataFrame(X).rename(columns=str)
    remote = DaskSilvicRegressor(n_estimators=1).fit(dd.from_pandas(frame, npartitions=2), Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        remote.predict(da.from_array(X))


def test_dask_tells_two_fits_of_one_estimator_apart():
    assert (
        len({dask.base.tokenize(SilvicRegressor(n_estimators=1).fit(X, y)) for y in (Y, -Y)}) == 2
    )


def test_the_example(client):
    assert runpy.run_path(Path(__file__).parents[2] / "examples" / "cluster.py")["main"](2000)


@pytest.mark.skipif(SKLEARN < (1, 9), reason="needs scikit-learn 1.9")
@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learns_callbacks_run_on_the_client(client, routing):
    seen = []

    class Stopper(sklearn.callback.FitCallback):
        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            seen.append(fitted_estimator.to_local().predict(X))
            return context.task_id == 1

    table = place(client, X, *LAYOUT)
    remote = on_cluster(SilvicRegressor(early_stopping=False)).set_callbacks(Stopper())
    with sklearn.config_context(enable_metadata_routing=routing):
        remote.fit(table, Y, np.ones(len(Y)), X_val=table, y_val=Y)
    first, second = SilvicRegressor(n_estimators=2).fit(X, Y).staged_predict(X)
    np.testing.assert_array_equal(seen, [first, second, second])


def test_the_normal_loss_is_refused_by_name(client):
    X, y = numerical(100)
    with pytest.raises(ValueError, match="objective='normal' cannot be used on a cluster"):
        DaskSilvicRegressor(objective="normal").fit(place(client, X, [1], [0]), y)
