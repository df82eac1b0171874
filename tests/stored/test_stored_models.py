"""Files that earlier releases wrote open whole. A released folder never changes."""

import json
import pickle
import pickletools
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from support.data import classes, mixed_frame
from support.stored import describe, describe_booster, describe_drop_in, results

import sklearn_silvic
import sklearn_silvic.dask
from sklearn_silvic import load_model
from sklearn_silvic._formats import pickles
from sklearn_silvic._formats.lightgbm import load

HERE = Path(__file__).parent
LOADERS = {".pkl": lambda path: pickle.loads(path.read_bytes()), ".joblib": joblib.load}


def for_files(*suffixes):
    paths = sorted(path for path in HERE.glob("format_*/*") if path.suffix in suffixes)
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def expected_of(path):
    return json.loads(path.with_suffix(".json").read_text())


def modules_named_in(path):
    words = (word for _, word, _ in pickletools.genops(path.read_bytes()))
    return {word for word in words if isinstance(word, str) and word.startswith("sklearn")}


def assert_same_results(found, expected, tolerance):
    for name, values in expected.items():
        if name == "predict_contributions" or (tolerance and np.asarray(values).dtype == float):
            np.testing.assert_allclose(found[name], values, rtol=1e-12, atol=1e-12)
        else:
            assert found[name] == values, name


def test_every_estimator_is_stored_in_every_format():
    names = [*sklearn_silvic.__all__, *sklearn_silvic.dask.__all__]
    for number in range(1, max(pickles.FORMAT, load.FORMAT) + 1):
        stored = {expected_of(path)["class"] for path in HERE.glob(f"format_{number}/*.pkl")}
        assert stored
        assert number < pickles.FORMAT or stored == {name for name in names if "Silvic" in name}


@for_files(".pkl", ".joblib")
def test_a_pickle_opens_whole(path):
    model, expected = LOADERS[path.suffix](path), expected_of(path)
    found = describe(model, path.parent)
    assert found["class"] == expected["class"]
    for part in ("parameters", "attributes"):
        assert {name: found[part][name] for name in expected[part]} == expected[part]
    assert_same_results(found["results"], expected["results"], tolerance=False)
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize("name", ["LGBMRegressor", "LGBMClassifier", "LGBMRanker"])
@pytest.mark.parametrize("number", range(2, pickles.FORMAT + 1))
def test_a_pickle_of_the_drop_in_opens_whole(number, name):
    path = HERE / f"format_{number}" / "drop_in" / f"{name}.pkl"
    assert describe_drop_in(LOADERS[".pkl"](path), path.parents[1]) == expected_of(path)
    assert modules_named_in(path) == {"sklearn_silvic", "sklearn_silvic.lightgbm"}


@pytest.mark.parametrize("number", range(3, pickles.FORMAT + 1))
def test_a_pickled_booster_opens_whole(number):
    path = HERE / f"format_{number}" / "drop_in" / "Booster.pkl"
    assert describe_booster(LOADERS[".pkl"](path), path.parents[1]) == expected_of(path)
    assert not any("._" in name for name in modules_named_in(path))


@for_files(".txt")
def test_a_model_file_opens_whole(path):
    model, expected = load_model(path), expected_of(path)
    assert type(model).__name__ == expected["class"].replace("Dask", "").replace("Auto", "")
    assert model.feature_names_in_.tolist() == expected["attributes"]["feature_names_in_"]
    assert_same_results(results(model, path.parent), expected["results"], tolerance=True)
    # Also those that the file leaves out, since they were the defaults of its time.
    if "Auto" not in expected["class"] and path.stem != "from_lightgbm":
        stored = {name: v for name, v in expected["parameters"].items() if name != "client"}
        assert {name: getattr(model, name) for name in stored} == stored


def trainable_files():
    names = ("regressor", "classifier", "ranker", "poisson", "quantiles")
    return sorted(path for name in names for path in HERE.glob(f"format_*/{name}.pkl"))


@pytest.mark.parametrize("path", trainable_files(), ids=lambda p: f"{p.parent.name}/{p.name}")
def test_a_stored_model_trains_on(path):
    X, y = mixed_frame(300)
    arguments = {
        "classifier": {"y": np.array(["low", "médium", "high"])[classes(y, 3)]},
        "ranker": {"y": classes(y, 4), "qid": np.arange(len(y)) // 20},
        "poisson": {"y": np.exp(y / 4)},
    }.get(path.stem, {"y": y})
    model = LOADERS[".pkl"](path)
    before, history = model.predict(X), model.validation_score_
    model.set_params(warm_start=True, n_estimators=5).fit(X, **arguments)
    stages = list(model.staged_predict(X))
    assert len(stages) == 5
    np.testing.assert_array_equal(stages[2], before)
    np.testing.assert_array_equal(model.validation_score_[:4], history)
    if path.stem == "classifier":
        assert model.train_score_[5] > model.train_score_[3]
    elif path.stem != "ranker":  # whose NDCG need not rise with each tree
        assert model.score(X, **arguments) > LOADERS[".pkl"](path).score(X, **arguments)


@for_files(".pkl")
def test_a_stored_model_is_saved_again_in_todays_formats(path):
    model, expected = LOADERS[".pkl"](path), expected_of(path)
    again = pickle.loads(pickle.dumps(model))
    assert_same_results(results(again, path.parent), expected["results"], tolerance=False)
    if path.with_suffix(".txt").exists():
        with warnings.catch_warnings(action="ignore"):
            text = getattr(again, "best_estimator_", again).model_to_string()
        # All but our own record, which may list other parameters. Their order is free too.
        stored = path.with_suffix(".txt").read_text(encoding="utf-8")
        found, wanted = (own.partition("\nsilvic:")[0].splitlines() for own in (text, stored))
        assert sorted(found) == sorted(wanted)


@for_files(".pkl")
def test_a_pickle_names_only_public_modules_and_a_newer_one_is_refused(path):
    assert modules_named_in(path) <= {"sklearn_silvic", "sklearn_silvic.dask"}
    model = LOADERS[".pkl"](path)
    with pytest.raises(ValueError, match=f"format {pickles.FORMAT + 1}.*Upgrade"):
        model.__setstate__(model.__getstate__() | {"_format": pickles.FORMAT + 1})
