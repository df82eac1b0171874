"""Every layout of Arrow, and the rarer types of NumPy and polars, read as pandas' plain ones."""

from decimal import Decimal

import dask.dataframe as dd
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.core import model_bytes
from support.kinds import CLASSIFIERS

from sklearn_silvic import SilvicClassifier, SilvicRegressor

N = 900
RNG = np.random.default_rng(0)
K = np.r_[RNG.integers(100, size=N // 2), RNG.integers(100, 200, size=N // 2)]
WORDS = [None if k % 13 == 0 else f"w{k}" for k in K]
PRICES = [None if k % 7 == 0 else Decimal(int(k) % 20) / 10 for k in K]
Y = K % 5 + K % 20 / 10
SETTINGS = {"n_estimators": 3, "min_data_in_bin": 1, "min_child_samples": 5}


def with_null_in_dictionary(array):
    return array.dictionary_encode(null_encoding="encode")


def with_own_dictionaries(array):
    halves = (array[: len(array) // 2], array[len(array) // 2 :])
    kind = pa.dictionary(pa.int8(), array.type)
    return pa.chunked_array([half.dictionary_encode().cast(kind) for half in halves])


def with_repeats_in_dictionary(array):
    return pa.DictionaryArray.from_arrays(pa.array(range(len(array)), pa.uint16()), array)


def as_sliced_runs(array):
    return pc.run_end_encode(pa.concat_arrays([array[:5], array]))[5:]


LAYOUTS = [
    with_null_in_dictionary,
    with_own_dictionaries,
    with_repeats_in_dictionary,
    as_sliced_runs,
]
TEXT_LAYOUTS = [*LAYOUTS, lambda array: pa.array(array.to_pylist(), pa.string_view())]
WRAPPERS = {
    "table": pa.table,
    "pandas": lambda columns: pd.DataFrame(
        {name: pd.arrays.ArrowExtensionArray(own) for name, own in columns.items()}
    ),
}


def assert_same(X, clean, **settings):
    model, oracle = (SilvicRegressor(**SETTINGS, **settings).fit(own, Y) for own in (X, clean))
    assert model_bytes(model) == model_bytes(oracle)
    assert len(set(oracle.predict(clean))) > 3
    np.testing.assert_array_equal(oracle.predict(X), oracle.predict(clean))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_text_in_any_layout(layout, wrapper):
    assert_same(WRAPPERS[wrapper]({"w": layout(pa.array(WORDS))}), pd.DataFrame({"w": WORDS}))


@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_a_scorer_gets_the_held_out_rows_of_any_layout(layout):
    X = pa.table({"w": layout(pa.array(WORDS))})
    batches = X.to_batches() if X["w"].num_chunks == 1 else []
    for form in (X, WRAPPERS["pandas"]({"w": X["w"]}), *batches):
        assert_same(form, pd.DataFrame({"w": WORDS}), early_stopping=True, scoring="r2")


@pytest.mark.parametrize("choice", [None, ["p"]])
@pytest.mark.parametrize(
    "X",
    [
        *(pa.table({"p": layout(pa.array(PRICES))}) for layout in LAYOUTS),
        pa.table({"p": pa.array(PRICES, pa.decimal256(40, 20))}),
        pa.record_batch({"p": PRICES}),
        pl.DataFrame({"p": PRICES}),
    ],
    ids=range(7),
)
def test_decimals_as_numbers_or_levels(X, choice):
    assert_same(X, pd.DataFrame({"p": PRICES}), categorical_features=choice)
    assert_same(X, pd.DataFrame({"p": PRICES}).astype(float), categorical_features=choice)


@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_labels_in_any_layout(layout):
    X, labels = K[:, None], [f"c{k % 3}" for k in K]
    y = layout(pa.array(labels))
    model, oracle = (SilvicClassifier(**SETTINGS).fit(X, own) for own in (y, labels))
    np.testing.assert_array_equal(model.predict(X), oracle.predict(X))
    assert model.score(X, y) == oracle.score(X, labels)
    missing = layout(pa.array([None, *labels[1:]]))
    for form in (missing, pd.Series(pd.arrays.ArrowExtensionArray(missing))):
        with pytest.raises(ValueError, match="missing label"):
            model.fit(X, form)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_targets_and_weights_in_any_layout(layout):
    X, amounts = K[:, None], layout(pa.array([Decimal(int(k) % 9 + 1) / 10 for k in K]))
    plain = (K % 9 + 1) / 10
    model = SilvicRegressor(**SETTINGS).fit(X, pa.table([amounts, amounts], ["a", "b"]), amounts)
    oracle = SilvicRegressor(**SETTINGS).fit(X, np.c_[plain, plain], plain)
    assert model_bytes(model) == model_bytes(oracle)
    with pytest.raises(ValueError, match="y contains NaN"):
        model.fit(X, layout(pa.array([None, *plain[1:]])))


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_numpys_string_type(missing):
    words = [missing if word is None else word for word in WORDS]
    X = np.array(words, np.dtypes.StringDType(na_object=missing))[:, None]
    assert_same(X, np.array(WORDS, object)[:, None], categorical_features=[0])


@pytest.mark.parametrize(
    "X", [pl.LazyFrame({"k": K}), pa.table({"k": K}).to_reader()], ids=range(2)
)
def test_a_lazy_frame_is_told_to_collect(X):
    with pytest.raises(TypeError, match=r"X is a lazy \w+\. First collect it"):
        SilvicRegressor().fit(X, Y)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_wide_frame_of_many_types(convert):
    columns = [K * 1.5, K.astype(np.int16), K > 50, pd.Categorical(WORDS), pd.array(K, "Int64")]
    X = pd.DataFrame({f"c{j}": RNG.permutation(columns[j % 5]) for j in range(150)})
    model = SilvicRegressor(**SETTINGS).fit(X, Y)
    tall = pd.concat([X, X])
    np.testing.assert_array_equal(model.predict(convert(X)), model.predict(tall)[:N])


@pytest.mark.parametrize("kind", CLASSIFIERS, ids=str)
def test_labels_that_scikit_learns_metrics_refuse(kind):
    X, y = K[:150, None], K[:150] % 2
    forms = [pa.array(map(Decimal, y.tolist())), pa.array(map(str, y), pa.string_view())]
    forms += [y.astype(str).astype("T")] if hasattr(np.dtypes, "StringDType") else []
    settings = {"n_estimators": 2, "early_stopping": True, "scoring": "accuracy"}
    for form in forms:
        assert kind.fit(X, form, **settings).score(X, form) == kind.fit(X, y, **settings).score(
            X, y
        )


@pytest.mark.parametrize("convert", [nw.from_native, lambda frame: dd.from_pandas(frame, 2)])
def test_frames_of_narwhals_and_dask(convert):
    X = pd.DataFrame({0: K})
    assert_same(convert(X), X)
