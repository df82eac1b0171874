"""Seeded data for tests."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from sklearn_silvic import SilvicClassifier, SilvicRegressor

AWKWARD = np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1e308, -1e308, 1, 1e-40])


def numerical(n_rows, n_columns=5, *, missing=0.0, seed=0):
    """Return X and a real target. Every second column has a share of NaN."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 0] + 0.3 * rng.normal(size=n_rows)
    X[:, ::2][rng.random(X[:, ::2].shape) < missing] = np.nan
    return X, y


def classes(y, n_classes):
    """Cut a real target into equally frequent classes."""
    return np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)


def mixed_frame(n_rows, seed=0):
    """Return a frame with numbers, NaN, text and a category, and a real target."""
    rng = np.random.default_rng(seed)
    city = rng.integers(12, size=n_rows)
    size = rng.integers(3, size=n_rows)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n_rows),
            "city": np.array([f"city {i}" for i in range(12)])[city],
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(size=n_rows)),
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"]),
        }
    )
    signal = X.age / 10 + np.sin(3.0 * city) + (size == 1) + X.income.isna()
    return X, signal.to_numpy() + 0.2 * rng.normal(size=n_rows)


def with_order_and_dates(X):
    """Take a `mixed_frame`. Its sizes get an order, and its ages become dates of birth."""
    born = pd.Timestamp("2020-01-01") - pd.to_timedelta((X.age * 365).astype(int), unit="D")
    size = pd.Categorical(X["size"].astype(str), ["small", "medium", "large"], ordered=True)
    return X.drop(columns="age").assign(size=size, born=born)


def with_raw_columns(X):
    """Take a `mixed_frame`. Its ages become text of several kinds, and an id."""
    hours = (X.age * 500).astype(int)
    seen = pd.Timestamp("2020-01-01", tz="Europe/Berlin") + pd.to_timedelta(hours, unit="h")
    notes = [
        f"{city}, {'old' if age > 40 else 'young'} {age}"
        for city, age in zip(X.city, X.age, strict=True)
    ]
    return X.drop(columns=["age", "city"]).assign(
        seen=seen,
        note=notes,
        income=X.income.map("{:.3f}".format),
        decade=(X.age // 10).map("{:.0f}".format),
        shop=(X.age * 1.5).map("shop-{:.0f}".format),
    )


def every_storage(n_rows, seed=0):
    """Return X with dense, sparse and many-level columns, y, and the categorical positions."""
    rng = np.random.default_rng(seed)
    dense, y = numerical(n_rows, 4, missing=0.1, seed=seed)
    few, many = rng.integers(7, size=n_rows), rng.integers(300, size=n_rows)
    rare = rng.normal(size=(n_rows, 30)) * (rng.random((n_rows, 30)) < 0.05)
    y = y + np.sin(few) + 2 * np.sin(many) + 3 * rare[:, :5].sum(axis=1)
    return np.column_stack([dense, few, many, rare]), y, [4, 5]


# For tests on drawn data, in which most of a column's levels may be rare.
allow_rare_levels = pytest.mark.filterwarnings("ignore:Check these columns")


@st.composite
def awkward_data(draw):
    """X with ties, extreme values, NaN and sparse columns; y; and the categorical positions."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.integers(20, 600))
    kinds = {
        "normal": lambda: rng.normal(size=n_rows),
        "ties": lambda: rng.integers(-3, 4, n_rows),
        "extreme": lambda: rng.choice(AWKWARD, n_rows),
        "adjacent": lambda: 1 + rng.integers(6, size=n_rows) * 2.0**-52,
        "gaps": lambda: np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows)),
        "rare": lambda: rng.normal(size=(n_rows, 25)) * (rng.random((n_rows, 25)) < 0.06),
        "constant": lambda: np.full(n_rows, rng.choice(AWKWARD)),
        "levels": lambda: rng.integers(-1, rng.choice([3, 9, 40]), n_rows),
    }
    names = draw(st.lists(st.sampled_from(list(kinds)), min_size=1, max_size=5))
    blocks = [kinds[name]().reshape(n_rows, -1) for name in names]
    starts = np.cumsum([0] + [block.shape[1] for block in blocks])
    X = np.hstack(blocks, dtype=float)
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T])
    y = np.sin(ranks * rng.random(X.shape[1])).sum(axis=1) + 0.1 * rng.normal(size=n_rows)
    return X, y, [int(starts[i]) for i, name in enumerate(names) if name == "levels"]


def tree_settings():
    """Parameters of tree growth, each either at its default or drawn."""
    return st.fixed_dictionaries(
        {
            "n_estimators": st.integers(1, 4),
            "min_child_samples": st.just("auto") | st.integers(1, 25),
        },
        optional={
            "num_leaves": st.integers(2, 50),
            "max_depth": st.integers(1, 6),
            "max_bin": st.integers(2, 255) | st.just(600),
            "min_data_in_bin": st.integers(1, 5),
            "min_child_weight": st.sampled_from([0, 0.5, 5]),
            "reg_alpha": st.sampled_from([0.1, 3]),
            "reg_lambda": st.sampled_from([0.1, 10]),
            "max_delta_step": st.sampled_from([0.05, 2]),
            "extra_trees": st.booleans(),
            "path_smooth": st.sampled_from([1e-300, 1, 40]),
            "subsample": st.sampled_from([0.3, 0.9]),
            "colsample_bytree": st.sampled_from([0.3, 0.8]),
            "colsample_bynode": st.sampled_from([0.3, 0.8]),
            "gradient_bits": st.integers(2, 24),
            "subsample_for_bin": st.integers(10, 300),
            "min_data_per_group": st.integers(1, 20),
            "cat_smooth": st.sampled_from([0, 2]),
            "random_state": st.integers(0, 2**32 - 1),
        },
    )


REGRESSION_LOSSES = [
    {"objective": "squared_error"},
    {"objective": "absolute_error"},
    {"objective": "huber", "huber_delta": 0.3},
    {"objective": "quantile", "quantile": 0.8},
    {"objective": "quantile", "quantile": [0.1, 0.5, 0.9]},
    {"objective": "poisson"},
    {"objective": "gamma"},
    {"objective": "tweedie", "tweedie_variance_power": 1.3},
    {"objective": "mape"},
    {"objective": "cross_entropy"},
]


def in_range(y, loss):
    """Turn a real target into one that the loss takes."""
    if loss["objective"] == "cross_entropy":
        return np.clip(0.5 + (y - y.mean()) / (1 + 2 * y.std()), 0, 1)
    if loss["objective"] not in ("poisson", "gamma", "tweedie"):
        return y
    y = np.exp((y - y.mean()) / (1 + y.std()))
    return y if loss["objective"] == "gamma" else np.floor(2 * y)


def constraints(n_columns, categorical):
    directions = [
        st.sampled_from([0] if j in categorical else [-1, 0, 1]) for j in range(n_columns)
    ]
    group = st.lists(st.integers(0, n_columns - 1), min_size=1, max_size=30)
    return st.fixed_dictionaries(
        {},
        optional={
            "monotone_constraints": st.tuples(*directions),
            "interaction_constraints": st.lists(group, min_size=1, max_size=3),
        },
    )


@st.composite
def problems(draw):
    """An unfitted estimator, X, y and weights."""
    X, y, categorical = draw(awkward_data())
    settings = draw(tree_settings()) | {"categorical_features": categorical, "n_jobs": 1}
    weights = np.random.default_rng(0).lognormal(size=len(y)) if draw(st.booleans()) else None
    if n_classes := draw(st.sampled_from([0, 0, 2, 3])):
        return SilvicClassifier(**settings), X, classes(y, n_classes), weights
    return SilvicRegressor(**settings), X, y, weights


@st.composite
def problems_of_every_kind(draw):
    """The same, with any regression loss, several targets and constraints too."""
    model, X, y, weights = draw(problems())
    model.set_params(**draw(constraints(X.shape[1], model.categorical_features)))
    if isinstance(model, SilvicRegressor):
        loss = draw(st.sampled_from(REGRESSION_LOSSES))
        y = in_range(y, loss)
        if model.set_params(**loss).__sklearn_tags__().target_tags.multi_output and draw(
            st.booleans()
        ):
            y = np.column_stack([y, y[::-1]])
    return model, X, y, weights


def queries(n_queries, seed=0):
    """Return X, relevance from 0 to 4, and each row's query. Queries have 1 to 59 rows."""
    rng = np.random.default_rng(seed)
    qid = np.repeat(np.arange(n_queries), rng.integers(1, 60, n_queries))
    X, y = numerical(len(qid), 8, seed=seed)
    y = y + rng.normal(size=n_queries)[qid] + rng.normal(size=len(y))
    return X, np.digitize(y, [0.5, 1.5, 2.5, 3.5]), qid
