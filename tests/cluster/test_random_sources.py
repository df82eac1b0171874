"""X and y from one lazy source keep their rows together, or the fit refuses them."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from sklearn_silvic.dask import DaskSilvicRegressor


def twins(seed=None):
    """Two equal columns."""
    values = np.random.default_rng(seed).normal(size=(300, 1)).repeat(2, axis=1)
    return pd.DataFrame(values, columns=["x", "y"])


def fixed():
    return dd.from_pandas(twins(0), npartitions=3)


def mixed(frame):
    return frame.map_partitions(lambda part: part.sample(frac=1))


RANDOM = {
    "drawn": lambda: dd.from_map(lambda _: twins(), range(3), meta=twins()),
    "mixed after loading": lambda: mixed(dd.from_delayed([dask.delayed(twins)(i) for i in (0, 1)])),
    "mixed in memory": lambda: mixed(fixed().persist()),
    "shuffled": lambda: fixed().shuffle("x"),
    "merged": lambda: fixed().merge(fixed()[["x"]], on="x", broadcast=False),
}
FORMS = {
    "two arrays": lambda frame: (frame[["x"]].to_dask_array(), frame.y.to_dask_array()),
    "X an array": lambda frame: (frame[["x"]].to_dask_array(), frame.y),
    "y an array": lambda frame: (frame[["x"]], frame.y.to_dask_array()),
    "X persisted": lambda frame: (frame[["x"]].persist(), frame.y),
}


def assert_learns_the_identity(X, y):
    model = DaskSilvicRegressor(n_estimators=1, learning_rate=1).fit(X, y)
    test = twins(9)
    rows = test[["x"]] if hasattr(X, "columns") else test[["x"]].to_numpy()
    assert model.score(rows, test.y) > 0.9


@pytest.mark.parametrize("source", RANDOM)
def test_frames_come_from_one_run_of_their_source(client, source):
    frame = RANDOM[source]()
    assert_learns_the_identity(frame[["x"]], frame.y)


def test_arrays_come_from_one_run_of_their_source(client):
    source = da.zeros((900, 2), chunks=(300, 2)).map_blocks(lambda _: twins().to_numpy())
    assert_learns_the_identity(source[:, :1], source[:, 1])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("source", RANDOM)
def test_a_random_source_that_would_run_twice_is_refused(client, source, form):
    with pytest.raises(ValueError, match=r"y comes from a random step.*persist\(\)"):
        DaskSilvicRegressor().fit(*FORMS[form](RANDOM[source]()))


@pytest.mark.parametrize("form", FORMS)
def test_a_repeatable_or_persisted_source_may_run_twice(client, form):
    for frame in fixed(), fixed().sample(frac=1), RANDOM["shuffled"]().persist():
        assert_learns_the_identity(*FORMS[form](frame))


def test_a_rechunked_target_is_not_taken_for_a_shuffled_one(client):
    values = twins(0).to_numpy()
    y = da.from_array(values[:, 1], chunks=70).rechunk(110, method="p2p")
    assert_learns_the_identity(da.from_array(values[:, :1], chunks=100), y)


def test_validation_inputs_are_checked_too(client):
    X_val, y_val = FORMS["two arrays"](RANDOM["drawn"]())
    with pytest.raises(ValueError, match="y_val comes from a random step"):
        DaskSilvicRegressor().fit(*FORMS["two arrays"](fixed()), X_val=X_val, y_val=y_val)
