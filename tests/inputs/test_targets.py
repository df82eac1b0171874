"""y, weights and query ids in the forms that users have them."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.core import model_bytes
from support.data import numerical
from support.kinds import CLASSIFIERS, KINDS, for_each

from sklearn_silvic import SilvicClassifier, load_model

X, SIGNAL = numerical(120)
Y = (SIGNAL > 0).astype(int)
WEIGHTS = np.arange(120) % 3


def read_only(values):
    return np.frombuffer(values.astype(float).tobytes())


FORMS = {
    "list": np.ndarray.tolist,
    "strided": lambda values: np.repeat(values, 2)[::2],
    "read-only": read_only,
    **{name: lambda v, name=name: v.astype(name) for name in ["uint8", "float16", ">f8", "object"]},
    "nothing masked": np.ma.masked_array,
    "shuffled index": lambda values: pd.Series(values, np.arange(120)[::-1]),
    "nullable": lambda values: pd.Series(values, dtype="Int64"),
    "Arrow-backed": lambda values: pd.Series(values, dtype="int8[pyarrow]"),
    "category": lambda values: pd.Series(values, dtype=pd.CategoricalDtype(range(9, -1, -1))),
    "polars": pl.Series,
    "Arrow": lambda values: pa.chunked_array([values[:50], values[50:]]),
}
GAPS = {
    "NaN": lambda values: np.r_[np.nan, values[1:]],
    "None": lambda values: [None, *values[1:]],
    "masked": lambda values: np.ma.masked_array(values, np.arange(120) == 0),
    "pd.NA": lambda values: pd.Series([pd.NA, *values[1:]], dtype="Int64"),
    "pd.NA among objects": lambda values: pd.Series([pd.NA, *values[1:]], dtype=object),
    "polars null": lambda values: pl.Series([None, *values[1:].tolist()]),
}


def arguments_of(kind):
    return {"y": Y, "sample_weight": WEIGHTS, "init_score": WEIGHTS} | kind.metadata(120)


@for_each(KINDS)
def test_every_form_acts_as_a_plain_array(kind):
    model, plain = kind.make(n_estimators=3), arguments_of(kind)
    expected = model_bytes(model.fit(X, **plain))
    for name, form in FORMS.items():
        model.fit(X, **{argument: form(values) for argument, values in plain.items()})
        assert model_bytes(model) == expected, name


@for_each(KINDS)
@pytest.mark.parametrize("gap", GAPS)
def test_a_missing_entry_is_refused_by_its_arguments_name(kind, gap):
    plain = arguments_of(kind)
    if not kind.is_auto:
        plain |= {f"{name}_val": values for name, values in plain.items()} | {"X_val": X}
    for name in plain.keys() - {"X_val"}:
        with pytest.raises(ValueError, match=rf"\b{name} (contains|must hold)"):
            kind.make().fit(X, **plain | {name: GAPS[gap](plain[name])})


@for_each(KINDS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.r_[np.inf, Y[1:]]}, "y contains NaN or infinity"),
        ({"y": Y[1:]}, "y has 119 entries for 120 rows"),
        ({"sample_weight": np.r_[np.inf, Y[1:]]}, "sample_weight contains NaN or infinity"),
        ({"sample_weight": WEIGHTS - 1}, "sample_weight has negative"),
        ({"sample_weight": 0 * WEIGHTS}, "sample_weight is zero for every row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_values(kind, change, message):
    with pytest.raises(ValueError, match=message):
        kind.make().fit(X, **arguments_of(kind) | change)


@for_each(CLASSIFIERS)
@pytest.mark.parametrize("labels", [[1, 2], ["b", "a"], [True, False], [-1.0, 7.0], ["z", "é", ""]])
@pytest.mark.parametrize("form", [np.asarray, pd.Series, pd.Categorical, pl.Series])
def test_any_labels_come_back_unchanged(kind, labels, form):
    y = np.resize(labels, 120)
    X = np.resize(np.arange(len(labels)), (120, 1))
    model = kind.fit(X, form(y))
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).tolist() == y.tolist()
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


@for_each(CLASSIFIERS)
@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True], dtype=object),
        pd.qcut(np.arange(3), 3),
        [date(2020, 1, 1), date(2021, 1, 1)],
        [Decimal(1), Decimal(2)],
        [1, 2**70],
        pd.Series([(0, "a"), (1, "b")]),
    ],
    ids=["booleans", "intervals", "dates", "decimals", "huge", "pairs"],
)
def test_labels_held_as_objects_come_back_also_from_a_file(kind, labels, tmp_path):
    X = np.resize(np.arange(len(labels)), (120, 1))
    y = pd.Series(labels).iloc[X[:, 0]]
    model = kind.fit(X, y, class_weight={y.iloc[0]: 2})
    getattr(model, "best_estimator_", model).save_model(tmp_path / "model.txt")
    for fitted in (model, load_model(tmp_path / "model.txt")):
        assert fitted.predict(X).tolist() == y.tolist()


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_labels_in_numpys_string_type():
    y = np.array(["a", "b"], dtype=np.dtypes.StringDType())[Y]
    assert SilvicClassifier().fit(Y[:, None], y).predict(Y[:, None]).tolist() == y.tolist()


def test_class_weights_for_labels_that_spell_numbers():
    by_text = SilvicClassifier(class_weight={"0": 1, "1": 3}).fit(X, Y.astype(str))
    assert model_bytes(by_text) == model_bytes(SilvicClassifier().fit(X, Y, 1 + 2 * Y))
    with pytest.raises(ValueError, match=r"classes, \['0', '1'\], are not in class_weight"):
        SilvicClassifier(class_weight={0: 1, 1: 3}).fit(X, Y.astype(str))


def test_a_scorer_that_misses_a_rare_class_names_it():
    model = SilvicClassifier(early_stopping=True, scoring="roc_auc_ovr")
    with pytest.raises(ValueError, match="validation rows lack the class 2"):
        model.fit(X, np.r_[2, Y[1:]])
    # The core's own log loss knows all classes.
    assert np.isfinite(model.set_params(scoring="neg_log_loss").fit(X, np.r_[2, Y[1:]]).best_score_)


@for_each(CLASSIFIERS)
def test_a_class_of_one_row_keeps_its_column_under_early_stopping(kind):
    X, signal = numerical(220)
    y = np.r_[2, signal[1:] > 0]
    probabilities = kind.fit(X, y, early_stopping=True).predict_proba(X)
    assert probabilities.shape == (220, 3)
    assert probabilities[:, 2].argmax() == 0


@for_each(CLASSIFIERS)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(120), "only one class"),
        (SIGNAL, "Unknown label type"),
        (list(map(Decimal, SIGNAL)), "Unknown label type"),
        (["a", None] * 60, "missing label"),
        (["a", np.nan, "b"] * 40, "missing label"),
        (["a", 1] * 60, "don't sort"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind.fit(X, y)


def test_a_label_that_only_validation_has():
    with pytest.raises(ValueError, match="y_val has the label 2"):
        CLASSIFIERS[0].make().fit(X, Y, X_val=X, y_val=2 * Y)
