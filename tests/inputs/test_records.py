"""Dicts and lists of dicts predict what the equal frame does."""

from collections import defaultdict
from decimal import Decimal
from types import MappingProxyType

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.data import mixed_frame
from support.kinds import KINDS, for_each

from sklearn_silvic import SilvicClassifier, SilvicRegressor, from_lightgbm

FRAME, Y = mixed_frame(190)
FRAME["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(Y.round(), "D")
FRAME["grade"] = pd.cut(Y, 4, labels=list("dcba"))
FRAME = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.1)
RECORDS = [dict(reversed(row.items())) for row in pa.table(FRAME).to_pylist()]
METHODS = ["predict", "predict_proba", "decision_function", "apply", "predict_contributions"]


@pytest.fixture(scope="module")
def model():
    return SilvicRegressor(n_estimators=20, min_child_samples=3).fit(FRAME, Y)


@for_each(KINDS)
def test_every_method_takes_dicts_and_empty_batches(kind):
    fitted = kind.fit(FRAME, kind.target(Y), n_estimators=3)
    for method in (getattr(fitted, name) for name in METHODS if hasattr(fitted, name)):
        expected = method(FRAME)
        for batch in (RECORDS, RECORDS[:5], RECORDS[0], (), FRAME[:0], pd.DataFrame([])):
            n = 1 if isinstance(batch, dict) else len(batch)
            np.testing.assert_array_equal(method(batch), expected[:n], strict=True)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_empty_frames_and_stages(model, convert):
    assert model.predict(convert(FRAME)[:0]).shape == (0,)
    assert [own.shape for own in model.staged_predict([])] == [(0,)] * 20
    with pytest.raises(ValueError, match="empty"):
        SilvicRegressor().fit(convert(FRAME)[:0], [])


def test_each_row_alone(model):
    expected = model.predict(FRAME)
    for i, record in enumerate(RECORDS):
        forms = [record, MappingProxyType(record | {"id": [i]}), FRAME.iloc[i].to_dict()]
        assert [model.predict(form)[0] for form in [*forms, FRAME[i : i + 1]]] == [expected[i]] * 4


@pytest.mark.parametrize("age", [np.float32(0.5), Decimal("0.5"), np.int8(1), True, 10**30])
def test_numbers_of_any_type(model, age):
    assert model.predict(RECORDS[1] | {"age": age}) == model.predict(
        FRAME[1:2].assign(age=float(age))
    )


def test_an_unseen_level_is_missing(model):
    assert model.predict(RECORDS[1] | {"city": "?"}) == model.predict(RECORDS[1] | {"city": None})


@pytest.mark.parametrize("n", [1, 50])
@pytest.mark.parametrize("kind", [dict, lambda record: defaultdict(float, record)])
def test_an_absent_key_is_named(model, kind, n):
    record = kind({key: value for key, value in RECORDS[0].items() if key != "income"})
    with pytest.raises(ValueError, match=f"Row {n - 1} of X lacks the key 'income'"):
        model.predict([*RECORDS[: n - 1], record])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("age", "31 years"),
        ("age", [1]),
        ("day", "03/04/2024"),
        ("day", 5),
        ("city", 3),
        ("city", []),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(model, key, value):
    with pytest.raises((TypeError, ValueError), match=f"Column '{key}' of X holds"):
        model.predict(RECORDS[0] | {key: value})


def test_keys_are_the_labels_of_fit():
    X = FRAME[["age", "income"]].set_axis([2020, 2021], axis=1)
    model = SilvicClassifier(n_estimators=3).fit(X, Y > 4)
    np.testing.assert_array_equal(model.predict(X.to_dict("records")), model.predict(X))
    with pytest.raises(ValueError, match="fitted without column names"):
        model.fit(X.to_numpy(), Y > 4).predict({0: 1, 1: 2})


def test_a_model_from_lightgbm_takes_keys_with_spaces():
    X = FRAME[["age", "size"]].set_axis(["age in years", "size"], axis=1)
    theirs = lightgbm.LGBMRegressor(n_estimators=3, min_data_per_group=5, verbose=-1).fit(X, Y)
    for n in (2, 50):
        found = from_lightgbm(theirs).predict(X[:n].to_dict("records"))
        np.testing.assert_allclose(found, theirs.predict(X[:n]))
