"""What pickles hold, and what happens to damaged ones."""

import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from support.core import model_bytes
from support.data import classes, mixed_frame, numerical

from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core
from sklearn_silvic._formats.pickles import checksum


@pytest.fixture(scope="module")
def model():
    X, y = mixed_frame(400)
    return SilvicClassifier(n_estimators=2, num_leaves=4).fit(X, classes(y, 3))


def test_joblib_load_in_a_new_process(model, tmp_path):
    X, _ = mixed_frame(50, seed=1)
    joblib.dump((model, X), tmp_path / "in")
    script = "import joblib; m, X = joblib.load('in'); joblib.dump(m.predict_proba(X), 'out')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(joblib.load(tmp_path / "out"), model.predict_proba(X))


def test_a_pickle_holds_no_training_data_and_names_nothing_private():
    def fit(n_rows):
        X, y = numerical(n_rows)
        model = SilvicRegressor(n_estimators=2, num_leaves=4, scoring="r2")
        return model.fit(X, y, X_val=X, y_val=y)

    def size(model):  # without the checksum, since a larger integer pickles to more bytes
        return len(pickle.dumps(model.__getstate__() | {"_checksum": 0}))

    assert size(fit(500)) == size(fit(5000))
    pickled = pickle.dumps(fit(500))
    assert pickled.count(b"sklearn_silvic") == 1
    assert b"sklearn_silvic." not in pickled


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"_format": 99}, "format 99.*Upgrade"),
        ({"_format": None}, "damaged"),
        ({"_model": b"SLVC"}, "checksum"),
        ({"n_features_in_": 9}, "number of features"),
        ({"classes_": np.arange(3)[::-1]}, "checksum"),
        ({"_levels": {}}, "checksum"),
        ({"feature_names_in_": np.array(list("abcd"), dtype=object)}, "checksum"),
    ],
)
def test_an_edited_state_is_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        SilvicClassifier().__setstate__(model.__getstate__() | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"classes_": np.arange(2)}, "its classes"), ({"_levels": {}}, "its levels")],
)
def test_parts_that_disagree_are_refused_whatever_the_checksum(model, change, message):
    state = model.__getstate__() | change
    with pytest.raises(ValueError, match=message):
        SilvicClassifier().__setstate__(state | {"_checksum": checksum(state)})


@pytest.mark.parametrize(
    "levels",
    [
        ["a", "b"],
        [1, 2],
        [0.5, 1.5],
        [b"a", b"b"],
        [Decimal("0.1"), Decimal("0.2")],
        [("a", 1), ("a", 2)],
        [date(2020, 1, 1), date(2020, 1, 2)],
        [datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (1, 2)],
        [time(1), time(2)],
        [timedelta(1), timedelta(2)],
        list(pd.interval_range(0, 2)),
    ],
    ids=str,
)
def test_swapped_levels_are_noticed(levels):
    X = pd.DataFrame({"k": pd.Series(levels * 50, dtype=object).astype("category")})
    state = SilvicRegressor(n_estimators=1).fit(X, np.arange(100) % 2).__getstate__()
    SilvicRegressor().__setstate__(pickle.loads(pickle.dumps(state)))
    values, *rest = state["_levels"][0]
    with pytest.raises(ValueError, match="checksum"):
        SilvicRegressor().__setstate__(state | {"_levels": {0: (values[::-1], *rest)}})


def test_a_parameter_that_a_pickle_lacks_gets_the_behaviour_from_before_it(model):
    state = model.__getstate__()
    for name in ("path_smooth", "cat_l2"):
        del state[name], state["_parameters"][name]
    restored = object.__new__(SilvicClassifier)
    restored.__setstate__(state)
    for holder in restored, restored._model.settings:
        assert (holder.path_smooth, holder.cat_l2, holder.cat_smooth) == (0, 10, "auto")


def test_every_truncation_is_refused(model):
    state = model_bytes(model)
    for length in range(len(state)):
        with pytest.raises(ValueError, match="end too early"):
            _core.Ensemble.from_bytes(state[:length])


def test_any_changed_byte_is_refused_or_leaves_a_usable_model(model):
    state = model_bytes(model)
    table, rows = _core.Table.from_matrix(numerical(20, 4)[0]), np.arange(20, dtype=np.uint32)
    n_refused = 0
    for at in range(len(state)):
        for value in (0, 1, 0x7F, 0xFF):
            try:
                changed = _core.Ensemble.from_bytes(state[:at] + bytes([value]) + state[at + 1 :])
                leaves = _core.Predictor(changed).find_leaves(table, rows, 1)
            except ValueError:
                n_refused += 1
            else:
                assert 0 <= leaves.min() <= leaves.max() < 4
    assert 0 < n_refused < 4 * len(state)
