"""Our models in LightGBM, in other tools that read its format, and back here."""

import datetime as dt
import os
import pickle
import subprocess
import sys
import warnings
from decimal import Decimal
from types import MappingProxyType
from uuid import UUID

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from sklearn.base import clone
from support.core import assert_close, linked_scores, raw_scores
from support.data import classes, mixed_frame, numerical, problems
from support.lightgbm_models import awkward_rows, training_data

from sklearn_silvic import SilvicClassifier, SilvicRegressor, from_lightgbm, load_model

MODELS = {
    "squared error": (SilvicRegressor(), lambda y: y + 1000),
    "binary": (SilvicClassifier(extra_trees=True), lambda y: classes(y, 3) == 0),
    "multiclass": (SilvicClassifier(path_smooth=5), lambda y: classes(y, 3)),
    **{
        name: (SilvicRegressor(objective=name), lambda y: np.exp(y / 3))
        for name in ("absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")
    },
    "callable": (SilvicRegressor(objective=lambda y, raw: (raw - y, 1 + 0 * y)), lambda y: y),
    "one leaf": (SilvicRegressor(min_split_gain=1e9), lambda y: y),
}


def fitted(name, as_frame):
    """Return a model, and rows that are hard on it."""
    model, make_target = MODELS[name]
    X, signal = training_data(as_frame)
    model = clone(model).set_params(n_estimators=8, min_data_per_group=20)
    if as_frame:
        X["rooms"] = np.arange(len(X)) % 7 * 9000
        model.set_params(categorical_features=["shop", "size", "rooms"])
        model.fit(X, make_target(signal + (X.rooms == 18000)))
        X.iloc[:, :3] = awkward_rows(X.iloc[:, :3], model.model_to_string())
        X["size"] = (
            X["size"].cat.rename_categories({"l": "xl"}).cat.reorder_categories(["xl", "m", "s"])
        )
        X.loc[::5, "rooms"] = 5
        return model, X
    X[:, 3] *= 3
    model.set_params(categorical_features=[3, 4]).fit(X, make_target(signal))
    X[:, :3] = awkward_rows(X[:, :3], model.model_to_string())
    X[::7, 3:] = np.resize([-1, 1, 70000, np.nan, np.inf, -np.inf, 1e300], X[::7, 3:].shape)
    return model, X


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_lightgbm_predicts_what_we_do(name, as_frame, tmp_path):
    model, X = fitted(name, as_frame)
    model.save_model(tmp_path / "model.txt")
    for booster in (model.to_lightgbm(), lightgbm.Booster(model_file=tmp_path / "model.txt")):
        assert_close(raw_scores(model, X), booster.predict(X, raw_score=True))
        assert_close(linked_scores(model, X), booster.predict(X))
        np.testing.assert_array_equal(model.apply(X), booster.predict(X, pred_leaf=True))
    assert_close(raw_scores(model, X), raw_scores(from_lightgbm(booster), X))


def test_lightgbm_3_predicts_what_we_do(lightgbm3):
    cases = [fitted(name, as_frame) for name in MODELS for as_frame in (False, True)]
    answers = lightgbm3([(model.model_to_string(), X) for model, X in cases])
    for (model, X), (_, raw, linked) in zip(cases, answers, strict=True):
        assert_close(raw_scores(model, X), raw)
        assert_close(linked_scores(model, X), linked)


def test_lightgbm_survives_a_linear_tree_of_one_leaf(tmp_path):
    X, _ = numerical(300)
    params = {"linear_tree": True, "min_gain_to_split": 1e9, "verbose": -1}
    model = from_lightgbm(lightgbm.train(params, lightgbm.Dataset(X, X[:, 0]), 2))
    model.save_model(tmp_path / "model.txt")
    # A tree that LightGBM can't parse ends the process.
    program = """if True:
        import ctypes as c, sys
        load = c.CDLL(sys.argv[1]).LGBM_BoosterCreateFromModelfile
        sys.exit(load(b"model.txt", c.byref(c.c_int()), c.byref(c.c_void_p())))"""
    library = lightgbm.basic._LIB._name
    subprocess.run([sys.executable, "-c", program, library], cwd=tmp_path, check=True)
    assert_close(model.to_lightgbm().predict(X), model.predict(X))


@given(problems())
def test_any_model_is_exported_faithfully_or_refused(problem):
    model, X, y, weights = problem
    if not (np.abs(X[X != 0]) < 1e-35).any() or _can_export(model.fit(X, y, weights)):
        booster = model.fit(X, y, weights).to_lightgbm()
        assert_close(raw_scores(model, X), booster.predict(X, raw_score=True))


def _can_export(model):
    try:
        model.model_to_string()
    except ValueError as error:
        return "within 1e-35" not in str(error)
    return True


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_our_round_trip_changes_nothing(name, as_frame, load_text):
    model, X = fitted(name, as_frame)
    loaded = pickle.loads(pickle.dumps(load_text(model.model_to_string())))
    assert type(loaded) is type(model)
    lost = {"objective": "custom"} if callable(model.objective) else {}
    assert loaded.get_params() == model.get_params() | lost
    assert loaded.model_to_string() == model.model_to_string()
    np.testing.assert_array_equal(linked_scores(loaded, X), linked_scores(model, X))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    np.testing.assert_array_equal(loaded.is_categorical_, model.is_categorical_)


def test_training_continues_after_a_round_trip_as_if_unbroken(load_text):
    X, y = training_data(as_frame=True)
    whole = SilvicRegressor(n_estimators=10, subsample=0.8, random_state=4).fit(X, y)
    loaded = load_text(clone(whole).set_params(n_estimators=4).fit(X, y).model_to_string())
    loaded.set_params(n_estimators=10, warm_start=True).fit(X, y)
    np.testing.assert_array_equal(loaded.predict(X), whole.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", 'a "b"\n=c']),
        np.array(["x", "ÿ", "z"], dtype=object),
        np.array([False, True]),
        np.array([-3, 7], dtype=np.int8),
        np.array([1.0, 2.0, 5.0], dtype=np.float32),
    ],
    ids=repr,
)
def test_labels_come_back(labels, load_text):
    X, y = numerical(200)
    model = SilvicClassifier(n_estimators=2, class_weight={labels[0]: 2})
    loaded = load_text(model.fit(X, labels[classes(y, len(labels))]).model_to_string())
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.class_weight == model.class_weight


def test_any_column_names_come_back_and_upset_no_reader(load_text):
    import treelite

    names = [
        "a b",
        "a_b",
        'q"[1]:{2},',
        "line\nbreak\r",
        "",
        "Tree",
        "threshold",
        "x=y",
        "日本\u2028",
        "\\",
    ]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, len(names))), columns=names)
    model = SilvicRegressor(n_estimators=9).fit(X, X.sum(axis=1))
    loaded = load_text(model.model_to_string())
    assert loaded.feature_names_in_.tolist() == names
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    booster = model.to_lightgbm()
    assert len(set(booster.dump_model()["feature_names"])) == len(names)
    compiled = treelite.frontend.from_lightgbm(booster)
    assert_close(treelite.gtil.predict(compiled, X.to_numpy()).ravel(), model.predict(X))


LEVELS = {
    "text": ["a=b", "line\nbreak", "é", "1"],
    "large ids": [2**31 + 1, 2**40, 5, 6],
    "negative": [-2, -1, 0, 1],
    "fractions": [0.5, 1.5, 2.0, np.inf],
    "decimals": [Decimal("0.1"), Decimal("0.2"), Decimal(3), Decimal(4)],
    "bytes": [b"\xff", b"a", b"b", b""],
    "dates": [dt.date(2020, 1, day) for day in range(1, 5)],
    "times": list(pd.date_range("2020", periods=4, tz="Europe/Paris")),
    "intervals": list(pd.interval_range(0.0, 2.0, 4)),
    "months": list(pd.period_range("2020-11", periods=4, freq="M")),
    "fiscal quarters": list(pd.period_range("2020", periods=4, freq="Q-MAR")),
    "nanoseconds": list(pd.date_range("2020", periods=4, freq="1001ns", tz="UTC")),
    "short durations": list(pd.to_timedelta([1001, 2002, 3003, 4004], "ns")),
    "UUIDs": [UUID(int=i) for i in range(4)],
}


@pytest.mark.parametrize("kind", LEVELS)
def test_any_levels_come_back(kind, load_text):
    codes = np.arange(400) % 4
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes, pd.Index(LEVELS[kind], dtype=object))})
    model = SilvicRegressor(n_estimators=5).fit(X, codes)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        text = model.model_to_string()
    assert len(set(model.predict(X))) == 4
    np.testing.assert_array_equal(load_text(text).predict(X), model.predict(X))
    as_text = any("'c' (as text)" in str(warning.message) for warning in caught)
    frame = X.map(str).astype("category") if as_text else X
    assert_close(lightgbm.Booster(model_str=text).predict(frame), model.predict(X))
    assert len(text) < 10_000


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_levels_that_lightgbm_needs_as_categories_are_named_in_a_warning(convert):
    X, y = mixed_frame(600)
    model = SilvicRegressor(n_estimators=5).fit(convert(X), y)
    with pytest.warns(UserWarning, match="category dtype: 'city'"):
        booster = model.to_lightgbm()
    assert_close(booster.predict(X.astype({"city": "category"})), model.predict(convert(X)))


def test_a_split_among_tiny_values_is_refused_and_nothing_is_written(tmp_path):
    X, y = numerical(300)
    path = tmp_path / "model.txt"
    path.write_text("old")
    with pytest.raises(ValueError, match=r"cannot express.*feature 0.*1e-35"):
        SilvicRegressor(n_estimators=2).fit(X * 1e-49, y).save_model(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model.txt"], "old")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.txt"):
        SilvicRegressor(n_estimators=1).fit(*numerical(100)).save_model(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["model.txt"], "old")


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "modèle 模型.txt", tmp_path / "latest"
    real.touch(mode=0o600)
    link.symlink_to(real)
    SilvicRegressor(n_estimators=3).fit(*numerical(100)).save_model(str(link))
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert load_model(real).n_iter_ == 3


@pytest.mark.filterwarnings("ignore:::shap", "ignore:::onnxmltools")
@pytest.mark.parametrize("name", MODELS)
def test_other_tools_agree(name, tmp_path):
    import onnxmltools
    import onnxruntime
    import shap
    import treelite
    from onnxmltools.convert.common.data_types import FloatTensorType

    model, _ = fitted(name, as_frame=False)
    X = training_data(as_frame=False)[0][:300].astype(np.float32).astype(float)
    X[:, 3] *= 3
    model.save_model(tmp_path / "model.txt")
    compiled = treelite.frontend.load_lightgbm_model(tmp_path / "model.txt")
    assert_close(
        np.squeeze(treelite.gtil.predict(compiled, X, pred_margin=True)), raw_scores(model, X)
    )

    explained = shap.TreeExplainer(model.to_lightgbm()).shap_values(X)
    assert_close(model.predict_contributions(X)[..., :-1], np.swapaxes(explained, 1, -1), 1e-9)

    options = {"zipmap": False} if hasattr(model, "classes_") else {}
    types = [("X", FloatTensorType([None, 5]))]
    graph = onnxmltools.convert_lightgbm(model.to_lightgbm(), initial_types=types, **options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    predicted = session.run(None, {"X": X.astype(np.float32)})[-1]
    assert_close(np.squeeze(predicted), getattr(model, "predict_proba", model.predict)(X), 1e-5)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("monotone_constraints", pd.Series({"age": 1}), {"age": 1}),
        ("monotone_constraints", MappingProxyType({"age": 1}), {"age": 1}),
        ("interaction_constraints", [pd.Index(["age", "size"])], [["age", "size"]]),
        ("categorical_features", pd.Index(["size"]), ["size"]),
    ],
)
def test_parameters_in_any_container_come_back(name, given, expected, load_text):
    X, y = mixed_frame(200)
    model = SilvicRegressor(n_estimators=2, **{name: given}).fit(X[["age", "size"]], y)
    assert getattr(load_text(model.model_to_string()), name) == expected
