"""Running one piece of code with the drop-in and with LightGBM."""

import lightgbm
import numpy as np

import sklearn_silvic.lightgbm as ours
from support.data import numerical

X, SIGNAL = numerical(900)
# Both libraries grow the same trees on few distinct values, if no least number of rows binds.
X = X.round(1)
FIT, HELD = slice(600), slice(600, None)
SMALL = {"n_estimators": 8, "num_leaves": 5, "verbose": -1, "min_data_in_bin": 1, "n_jobs": 1}
SMALL |= {"min_child_samples": 1, "min_child_weight": 3}
BASE = {name: value for name, value in SMALL.items() if name != "n_estimators"}
WEIGHTS = 1.0 + np.arange(900) % 3
GROUP = [10, 20, 30] * 15


def fit(lgb, y=SIGNAL, n=8, data=X, fields=None, options=None, **params):
    rows = lgb.Dataset(data, y, **fields or {}, free_raw_data=False)
    return lgb.train(BASE | params, rows, n, **options or {})


def under_both(script):
    return script(ours), script(lightgbm)


def assert_close(found, expected, tolerance=1e-4):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for key in expected:
            try:
                assert_close(found[key], expected[key], tolerance)
            except AssertionError as error:
                error.add_note(f"under {key!r}")
                raise
    elif np.asarray(expected).dtype.kind in "UO":
        assert found == expected
    else:
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
