"""onnxruntime reaches the same leaves as `apply`, and gives the same results as `predict`."""

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.formulas import fit_with_formulas, sum_of
from support.pages import run_page

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRanker,
    SilvicRegressor,
    from_lightgbm,
)
from sklearn_silvic._inputs.derived.kinds import Pair

N = 600
TENSORS = {"zipmap": False}
DTYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int64)": np.int64,
    "tensor(bool)": bool,
}
both_floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def run(graph, X):
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})
    feed = {}
    for own, label in zip(session.get_inputs(), X, strict=True):
        if own.type == "tensor(string)":
            feed[own.name] = X[[label]].astype(object).fillna("").to_numpy()
        else:
            feed[own.name] = X[[label]].to_numpy(DTYPES[own.type])
    return session.run(None, feed)


def leaves(graph, X):
    """Run a copy of the graph in which each tree returns the number of its leaf."""
    graph = onnx.load_from_string(graph.SerializeToString())
    nodes = list(graph.graph.node)
    (last,) = (i for i, node in enumerate(nodes) if node.op_type == "TreeEnsembleRegressor")
    old = {own.name: own for own in nodes[last].attribute}
    pairs = sorted(set(zip(old["target_treeids"].ints, old["target_nodeids"].ints, strict=True)))
    trees, ids = np.array(pairs).T
    numbers = np.arange(len(trees)) - np.searchsorted(trees, trees)
    new = {
        "n_targets": int(trees[-1]) + 1,
        "target_treeids": trees.tolist(),
        "target_nodeids": ids.tolist(),
        "target_ids": trees.tolist(),
        # From 1, since a leaf without a value gives 0.
        "target_weights": (numbers + 1.0).tolist(),
    }
    for name, value in new.items():
        old[name].CopyFrom(onnx.helper.make_attribute(name, value))
    needed = set(nodes[last].output)
    for i in reversed(range(len(nodes))):
        if needed.isdisjoint(nodes[i].output):
            del graph.graph.node[i]
        else:
            needed.update(nodes[i].input)
    for i in reversed(range(len(graph.graph.initializer))):
        if graph.graph.initializer[i].name not in needed:
            del graph.graph.initializer[i]
    del graph.graph.output[:]
    graph.graph.output.add(name=nodes[last].output[0])
    return run(graph, X)[0] - 1


def assert_close(found, expected):
    rtol, atol = (1e-10, 1e-13) if found.dtype == np.float64 else (2e-7, 1e-13)
    np.testing.assert_allclose(found, np.reshape(expected, (len(found), -1)), rtol, atol)


def assert_same(model, X, **arguments):
    is_classifier = hasattr(model, "classes_")
    graph = to_onnx(model, X, options=TENSORS if is_classifier else None, **arguments)
    onnx.checker.check_model(graph, full_check=True)
    results = run(graph, X)
    if is_classifier:
        np.testing.assert_array_equal(results[0], model.predict(X))
    assert_close(results[-1], model.predict_proba(X) if is_classifier else model.predict(X))
    np.testing.assert_array_equal(
        leaves(graph, X), getattr(model, "best_estimator_", model).apply(X)
    )
    return results[-1]


def numbers(dtype=np.float64):
    """Column 1 has missing values, and column 2 has many zeros."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4))
    X[rng.random(N) < 0.2, 1] = np.nan
    X[rng.random(N) < 0.3, 2] = 0
    y = X[:, 0] + np.nan_to_num(X[:, 1], nan=2) + 2 * (X[:, 2] == 0) + X[:, 2] * X[:, 3]
    return X.astype(dtype), y


def with_hard_rows(model, X):
    """Add rows on each threshold and on either side of it, and rows with special values."""
    splits = model.trees_to_dataframe().query("decision_type == '<='")
    special = [np.nan, np.inf, -np.inf, 0, -0.0, 1e-35, -1e-35, 1e-36, -1e-36, -1, -0.5, 2.5, 1e30]
    blocks = [X]
    for j in range(X.shape[1]):
        own = splits.threshold[splits.split_feature == f"Column_{j}"].to_numpy(float)
        with np.errstate(over="ignore"):
            values = np.unique([*own, *special, *np.float32(special)]).astype(X.dtype)
            sides = [np.nextafter(values, X.dtype.type(to)) for to in (-np.inf, np.inf)]
        values = np.concatenate([values, *sides])
        blocks.append(np.tile(X[:20], (len(values), 1)))
        blocks[-1][:, j] = values.repeat(20)
    return np.concatenate(blocks)


def classes_of(y, n):
    return np.searchsorted(np.quantile(y, np.arange(1, n) / n), y)


def table():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "shop name": rng.choice(["north", "süd", "東", "west", "x y"], N),
            "price": rng.normal(size=N),
            "id": rng.choice([-7, 0, 3, 2**60, 2**60 + 1], N),
            "size": pd.Categorical(rng.choice(list("SML"), N), ["S", "M", "L", "XL"], True),
            "count": rng.integers(0, 9, N),
            "is_new": rng.random(N) < 0.5,
            "grade": pd.Categorical(rng.choice([30, 10, 20], N), [30, 10, 20], True),
            "colour": pd.Categorical(rng.choice(list("rgb"), N), list("rgb")),
        }
    ).astype({"id": "category"})
    for label in ["shop name", "price", "size", "colour"]:
        X.loc[rng.integers(1, N, 50), label] = None
    effects = [rng.normal(size=N + 1)[X[own].factorize()[0]] for own in X if own != "price"]
    return X, sum(effects) + X.price.fillna(1).to_numpy()


def fit_lightgbm(X, y, categorical="auto", **parameters):
    common = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "min_data_in_leaf": 5}
    data = lightgbm.Dataset(X, y, categorical_feature=categorical)
    return from_lightgbm(lightgbm.train(common | parameters, data, 6))


@both_floats
@pytest.mark.parametrize(
    ("parameters", "make_y"),
    [
        ({}, lambda y: y),
        ({}, lambda y: np.column_stack([y + 1e9, 1e-9 * y**2])),
        ({"objective": "poisson"}, np.abs),
        ({"objective": "gamma"}, lambda y: np.exp(np.column_stack([y, -y]))),
        ({"objective": "quantile", "quantile": [0.45, 0.5, 0.55]}, lambda y: y),
        ({"objective": "quantile", "quantile": [0.5]}, lambda y: y),
    ],
)
def test_regressors(parameters, make_y, dtype):
    X, y = numbers(dtype)
    model = SilvicRegressor(n_estimators=8, **parameters).fit(X, make_y(y))
    assert assert_same(model, with_hard_rows(model, X)).dtype == dtype


@both_floats
@pytest.mark.parametrize(
    "labels", [[0, 1], [False, True], [-1.0, 4.0], ["no", "sí"], [3, 5, 2**40], ["a", "b", "ç"]]
)
def test_classifiers(labels, dtype):
    X, y = numbers(dtype)
    model = SilvicClassifier(n_estimators=6).fit(X, np.take(labels, classes_of(y, len(labels))))
    assert assert_same(model, with_hard_rows(model, X)).dtype == dtype

    found, rows = run(to_onnx(model, X), X)
    np.testing.assert_array_equal(found, model.predict(X))
    by_class = np.float32([[row[own] for own in model.classes_.tolist()] for row in rows])
    assert_close(by_class, model.predict_proba(X))


@both_floats
@pytest.mark.parametrize(
    ("parameters", "n_classes"),
    [
        ({"zero_as_missing": True}, 0),
        ({"use_missing": False}, 0),
        ({"reg_sqrt": True}, 0),
        ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}, 0),
        ({"objective": "cross_entropy"}, 2),
        ({"objective": "cross_entropy_lambda"}, 2),
        ({"objective": "binary", "sigmoid": 0.7}, 2),
        ({"objective": "multiclass", "num_class": 2}, 2),
        ({"objective": "multiclassova", "num_class": 3, "sigmoid": 2}, 3),
    ],
)
def test_models_from_lightgbm(parameters, n_classes, dtype):
    X, y = numbers(dtype)
    X[:, 3] = np.floor(np.abs(X[:, 3]) * 4)
    y += 2 * (X[:, 3] % 2)
    model = fit_lightgbm(X, classes_of(y, n_classes) if n_classes else y, [3], **parameters)
    assert "==" in set(model.trees_to_dataframe().decision_type)
    assert_same(model, with_hard_rows(model, X))


@pytest.mark.parametrize("objective", ["cross_entropy", "cross_entropy_lambda"])
def test_tiny_predictions_keep_their_digits(objective):
    X, y = numbers()
    model = fit_lightgbm(X, y > 1, objective=objective, learning_rate=8)
    assert model.predict(X).min() < 1e-12
    found = run(to_onnx(model, X), X)[0].ravel()
    np.testing.assert_allclose(found, model.predict(X), rtol=1e-7, atol=1e-300)


def test_auto_estimators_and_the_ranker():
    X, y = numbers()
    X, y = X[:150], y[:150]
    assert_same(SilvicAutoRegressor().fit(X, y), X)
    assert_same(SilvicAutoClassifier().fit(X, np.where(y > 1, "high", "low")), X)
    assert_same(SilvicRanker(n_estimators=5).fit(X, classes_of(y, 3), qid=np.arange(150) // 10), X)


@both_floats
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_table_with_levels_of_every_kind(n_classes, dtype):
    X, y = table()
    X = X.astype({"price": dtype})
    model = (SilvicClassifier if n_classes else SilvicRegressor)(n_estimators=20)
    model.fit(X, classes_of(y, n_classes) if n_classes else y)
    assert n_classes or model.feature_importances_.all()
    unseen = X[:20].assign(**{"shop name": "new", "id": 4, "size": "XL", "grade": 15})
    assert assert_same(model, pd.concat([X, unseen])).dtype == dtype


@both_floats
@pytest.mark.parametrize("levels", [[0, 1, 5, 70_000], [0.1, 0.2, 2, 2.5], [0.1, 0.2, 0.3, 0.4]])
def test_levels_in_an_array(levels, dtype):
    X, y = numbers()
    groups = classes_of(X[:, 0], 5)
    X[:, 0] = np.take([*levels, np.nan], groups)
    model = SilvicRegressor(n_estimators=6, categorical_features=[0]).fit(X, y + 3 * (groups % 2))
    assert_same(model, with_hard_rows(model, X.astype(dtype)))


@pytest.mark.filterwarnings("ignore:Check these columns")
def test_a_column_whose_levels_were_all_too_rare():
    X, y = numbers()
    X = pd.DataFrame({"x": X[:, 0], "name": list(map("row {}".format, range(N)))})
    assert_same(SilvicRegressor(n_estimators=2).fit(X, y), X[:20])


@pytest.mark.parametrize("n_levels", [40, 70, 6000])
def test_large_sets_of_levels(n_levels):
    rng = np.random.default_rng(0)
    codes = np.arange(n_levels).repeat(12)
    X = pd.DataFrame({"level": [f"level {code}" for code in codes]})
    model = SilvicRegressor(
        n_estimators=2, num_leaves=8, max_cat_threshold=n_levels, min_data_per_group=5
    ).fit(X, rng.normal(size=n_levels)[codes])
    assert model.trees_to_dataframe().threshold[0].count("||") > n_levels / 4
    assert_same(model, X[::12])


@both_floats
def test_trees_of_one_leaf(dtype):
    X, y = numbers(dtype)
    constant = SilvicClassifier(n_estimators=3, min_child_samples=N).fit(X, classes_of(y, 3))
    mixed = SilvicRegressor(n_estimators=3).fit(X, np.column_stack([np.ones(N), y]))
    assert not constant.apply(X).any()
    assert mixed.apply(X).any(axis=0).tolist() == [False, True] * 3
    for model in (constant, mixed):
        assert_same(model, with_hard_rows(model, X))
    none = mixed._with(mixed._fitted().first(0))
    assert_close(run(to_onnx(none, X), X)[0], none.predict(X))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_many_trees_add_up_in_float64(scale):
    X, y = numbers()
    model = SilvicRegressor(n_estimators=500, num_leaves=4).fit(X, y * scale)
    found = run(to_onnx(model, X), X)[0].ravel()
    np.testing.assert_allclose(found, model.predict(X), rtol=0, atol=1e-13 * scale)


def test_lightgbms_pandas_categories():
    X, y = table()
    X = X.drop(columns="id").astype({"shop name": "category"})
    texts = X.drop(columns="grade")
    model = fit_lightgbm(texts, y)
    assert_same(model, texts)
    codes = texts.apply(lambda own: own.cat.codes if own.dtype == "category" else own)
    with pytest.warns(UserWarning, match="feature names"):
        assert_same(model, codes.to_numpy(float))

    with pytest.raises(ValueError, match="not clear which inputs"):
        to_onnx(fit_lightgbm(X, y), X)
    integers = X[["price", "grade"]].assign(grade=X.grade.cat.as_unordered())
    model = fit_lightgbm(integers, y)
    assert_same(model, integers)
    with pytest.raises(ValueError, match="not clear which inputs"):
        to_onnx(model, integers.to_numpy(float))


@pytest.mark.parametrize("options", [None, TENSORS])
def test_pipelines(options):
    X, y = table()
    X = X[["shop name", "price"]].fillna({"shop name": "none"})
    encode = make_column_transformer((OneHotEncoder(), [0]), (StandardScaler(), [1]))
    regressor = make_pipeline(encode, SilvicRegressor(n_estimators=5)).fit(X, y)
    assert_close(run(to_onnx(regressor, X), X)[0], regressor.predict(X))
    for steps in ([encode], []):
        pipeline = make_pipeline(*steps, SilvicClassifier(n_estimators=5)).fit(X, y > y.mean())
        labels, found = run(to_onnx(pipeline, X, options=options), X)
        np.testing.assert_array_equal(labels, pipeline.predict(X))
        found = found if options else np.float32([[row[0], row[1]] for row in found])
        assert_close(found, pipeline.predict_proba(X))


def test_the_manuals_page_runs():
    run_page("onnx.md")


def test_raw_scores():
    X, y = numbers()
    model = SilvicRegressor(n_estimators=3, objective="poisson").fit(X, np.abs(y))
    graph = to_onnx(model, X, options={"raw_scores": True})
    assert_close(run(graph, X)[0], model.predict(X, raw_score=True))
    model = SilvicClassifier(n_estimators=3).fit(X, y > 1)
    graph = to_onnx(model, X, options=TENSORS | {"raw_scores": True})
    assert_close(run(graph, X)[1], np.outer(model.decision_function(X), [-1, 1]))


def test_batches_of_any_size():
    X, y = numbers()
    X[:, 3] = classes_of(X[:, 0], 30)
    model = SilvicClassifier(n_estimators=4, categorical_features=[3], min_data_per_group=5)
    model.fit(X, (X[:, 3] % 2).astype(int) + (y > 1))
    graph = to_onnx(model, X, options=TENSORS)
    assert run(graph, X[:0])[1].shape == (0, 3)
    assert_close(run(graph, X[:1])[1], model.predict_proba(X[:1]))


def test_inputs_that_the_user_declares():
    X, y = table()
    X = X[["shop name", "grade", "price"]].astype({"shop name": "category", "grade": float})
    X.loc[:30, ["shop name", "grade"]] = None
    model = SilvicRegressor(n_estimators=5, categorical_features=[0, 1]).fit(X, y)
    kinds = [StringTensorType, FloatTensorType, DoubleTensorType]
    declared = [(name, kind([None, 1])) for name, kind in zip("abc", kinds, strict=True)]
    for target_opset in (None, 13, {"": 15, "ai.onnx.ml": 3}):
        assert_same(model, X, initial_types=declared, target_opset=target_opset)
    with pytest.raises(ValueError, match="target_opset of at least"):
        to_onnx(model, initial_types=declared, target_opset={"": 15, "ai.onnx.ml": 2})
    with pytest.raises(ValueError, match=r"'shop name' has levels such as .* initial_types"):
        to_onnx(model, X)


def test_inputs_that_differ_from_those_of_fit_are_refused():
    X, y = table()
    model = SilvicRegressor(n_estimators=2).fit(X, y)
    for other, cause in [
        (X.drop(columns="price"), "8 features, but its inputs have 7"),
        (X[X.columns[::-1]], "'colour' is not in the position"),
        (X.assign(price="low"), "'price' holds numbers, but its input holds text"),
        (X.assign(id="one"), "'id' has levels such as -7, but its input holds text"),
    ]:
        with pytest.raises(ValueError, match=cause):
            to_onnx(model, other)
    X = pd.DataFrame({"x": pd.Categorical([0.5, 1] * 50)})
    with pytest.raises(ValueError, match=r"such as 0\.5, but its input holds integers"):
        to_onnx(SilvicRegressor(n_estimators=2).fit(X, y[:100]), X)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pd.date_range("2024-01-01", periods=N), "'x' holds dates"),
        (pd.cut(np.arange(N), 3), "'x' has the level Interval"),
        (pd.Categorical([0.1, 0.1 + 1e-12] * (N // 2)), "equal in float32"),
    ],
)
def test_columns_that_onnx_cannot_hold_are_refused(column, cause):
    model = SilvicRegressor(n_estimators=2).fit(pd.DataFrame({"x": column}), np.arange(N))
    with pytest.raises(ValueError, match=cause):
        to_onnx(model, np.zeros((1, 1)))


def test_models_that_onnx_cannot_hold_are_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="linear leaves"):
        to_onnx(fit_lightgbm(X, y, linear_tree=True), X)
    with pytest.raises(ValueError, match="the loss 'normal'"):
        to_onnx(SilvicRegressor(objective="normal", n_estimators=1).fit(X, y), X)
    for unfitted in (SilvicRegressor(), SilvicAutoClassifier()):
        with pytest.raises(NotFittedError):
            to_onnx(unfitted, X)

    model = fit_lightgbm(X, classes_of(y, 3), objective="multiclassova", num_class=3)
    with pytest.raises(ValueError, match="multilabel"):
        to_onnx(SilvicClassifier(n_estimators=1).fit(X, np.c_[y > 0, y > 1]), X)
    model.classes_ = np.array([0.5, 1, 2])
    with pytest.raises(ValueError, match=r"class 0\.5 is neither"):
        to_onnx(model, X)


def test_shares():
    X, y = numbers(np.float64)
    model = SilvicRegressor(n_estimators=3, objective="cross_entropy").fit(X, 1 / (1 + np.exp(-y)))
    assert_same(model, with_hard_rows(model, X))


@both_floats
@pytest.mark.parametrize("unseen_missing", ["majority", "zero"])
def test_offsets_in_a_column_and_missing_values_that_training_never_saw(dtype, unseen_missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4)).astype(dtype)
    model = SilvicRegressor(objective="poisson", offset_column=3, unseen_missing=unseen_missing)
    model.fit(X, rng.poisson(np.exp(X[:, 0] + X[:, 3])))
    X[:, :3][rng.random((N, 3)) < 0.3] = np.nan
    np.testing.assert_allclose(run(to_onnx(model, X), X)[0].ravel(), model.predict(X), rtol=1e-4)


def test_numbers_that_come_as_text():
    rng = np.random.default_rng(0)
    price, rooms = rng.normal(size=N), rng.integers(1, 12, N)
    X = pd.DataFrame({"price": price.astype(str), "rooms": rooms.astype(str)})
    X.loc[1::50] = "?"
    model = SilvicRegressor(n_estimators=8).fit(X, price + rooms + 3 * (rooms % 2))
    assert {"price", "rooms", "rooms: value"} <= set(model.trees_to_dataframe().split_feature)
    odd = [" 3 ", "+2.", ".5", "1E1", "-inf", "Infinity", "nan", "", "-", "13", "e", "none"]
    with pytest.warns(UserWarning, match="has cells such as 'e', which count as missing"):
        assert_same(model, pd.concat([X, pd.DataFrame({"price": odd, "rooms": odd})]))
    assert_same(model, X.assign(price=price))
    with pytest.raises(ValueError, match=r"numbers from text .* needs .* at least 20"):
        to_onnx(model, X, target_opset=19)


def test_the_statistics_of_levels():
    rng = np.random.default_rng(0)
    users, items = rng.integers(250, size=3000), rng.integers(40, size=3000)
    X = pd.DataFrame({"user": [f"u{k}" for k in users], "item": pd.Categorical(items)})
    X.loc[1::20, "user"] = None
    y = classes_of(rng.normal(size=250)[users] + rng.normal(size=40)[items], 3)
    model = SilvicClassifier(n_estimators=8, level_statistics=True).fit(X, y)
    assert model.trees_to_dataframe().split_feature.str.contains("user and item").any()
    assert_same(model, pd.concat([X, X[:5].assign(user="new")]))


def test_pairs_and_sums():
    X, y = numbers()
    model = SilvicRegressor(n_estimators=20)
    pairs = tuple(Pair(j, operation, 2) for j, operation in zip([0, 1, 0, 1], "+-*/", strict=True))
    model = fit_with_formulas(model, X, y, sum_of({1: 1.0, 3: -0.3, 0: 0.7}), *pairs)
    assert model.trees_to_dataframe().split_feature.nunique() == 9
    assert_same(model, with_hard_rows(model, X))
    assert_same(model, np.where(X == 0, -0.0, X))


def test_words_are_refused_only_if_the_trees_read_them():
    X = pd.DataFrame(
        {"x": np.arange(N) % 2.0, "note": [f"{'abc'[i % 3]} no {i}" for i in range(N)]}
    )
    assert_same(SilvicRegressor(n_estimators=2).fit(X, X.x), X)
    with pytest.raises(ValueError, match="the feature 'note: has \"a\"', which ONNX cannot"):
        to_onnx(SilvicRegressor(n_estimators=2).fit(X, np.arange(N) % 3 == 0), X)


def test_more_columns_take_no_more_nodes():
    X, y = table()
    wide = pd.concat([X.add_suffix(f" {k}") for k in range(5)], axis=1)
    models = [(SilvicRegressor(n_estimators=2).fit(own, y), own) for own in (X, wide)]
    assert len({len(to_onnx(*own).graph.node) for own in models}) == 1
    assert_same(*models[1])


def test_vector_leaves():
    X, y = numbers()
    model = SilvicClassifier(n_estimators=5, multi_strategy="multi_output_tree").fit(
        X, classes_of(y, 5)
    )
    graph = to_onnx(model, X, options=TENSORS)
    assert_close(run(graph, X)[1], model.predict_proba(X))
    np.testing.assert_array_equal(leaves(graph, X), model.apply(X).repeat(5, axis=1))
