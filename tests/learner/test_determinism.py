"""The same data, parameters and seed give the same bytes, however the work is done."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support.core import make_dataset, model_bytes
from support.data import (
    allow_rare_levels,
    classes,
    every_storage,
    numerical,
    problems_of_every_kind,
)
from support.shards import run_shards

from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core
from sklearn_silvic._fitting.core_params import core_params, tree_params
from sklearn_silvic._fitting.level_sets import limit_level_sets
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.sample import Sample
from sklearn_silvic._inputs.schema import Schema


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_threads_on_data_large_enough_to_use_them(n_classes):
    X, y, categorical = every_storage(40_000)
    kind = SilvicClassifier if n_classes else SilvicRegressor
    model = kind(n_estimators=3, categorical_features=categorical, subsample_for_bin=9000)
    y = classes(y, n_classes) if n_classes else y
    assert len({model_bytes(model.set_params(n_jobs=n).fit(X, y)) for n in (1, 2, 3, 8)}) == 1


@pytest.mark.parametrize("split_sample", [0.3, 1])
def test_more_cores_than_this_machine_has(split_sample):
    X, y, categorical = every_storage(30_000)
    X = np.c_[X[:, :6], np.random.default_rng(0).integers(4, size=(len(X), 20))]
    model = SilvicRegressor(
        n_estimators=3, categorical_features=categorical, split_sample=split_sample, n_jobs=1
    )
    alone = model_bytes(model.fit(X, y))
    for n_cores in (5, 16, 64):
        saved, n_jobs = _core.simulate_cores(lambda n=n_cores: model.set_params(n_jobs=n).fit(X, y))
        assert model_bytes(model) == alone
        assert np.isfinite(saved)
        assert n_jobs > 30


@pytest.mark.parametrize("objective", ["squared_error", "absolute_error", "poisson"])
def test_outputs_that_grow_side_by_side(objective):
    """Five outputs leave one, two and none of their trees to be shared between the threads."""
    X, y = numerical(2000)
    targets = np.abs(y[:, None] + np.random.default_rng(0).normal(size=(2000, 5)))
    model = SilvicRegressor(objective=objective, n_estimators=4, subsample=0.7)
    fits = {model_bytes(model.set_params(n_jobs=n).fit(X, targets)) for n in (1, 2, 3, 5)}
    assert len(fits) == 1


@allow_rare_levels
@given(problems_of_every_kind())
def test_instruction_sets(problem):
    model, *data = problem
    results = set()
    # The last one is the default.
    for name in _core.supported_isas():
        _core.use_isa(name)
        predict = getattr(model.fit(*data), "predict_proba", model.predict)
        results.add((model_bytes(model), predict(data[0]).tobytes()))
    assert len(results) == 1


@allow_rare_levels
@given(problems_of_every_kind(), st.sampled_from([sparse.csr_array, sparse.csc_matrix]))
def test_dense_and_sparse_input(problem, to_sparse):
    model, X, *rest = problem
    dense = model_bytes(model.fit(X, *rest))
    assert model_bytes(model.fit(to_sparse(X), *rest)) == dense
    np.testing.assert_array_equal(model.apply(to_sparse(X)), model.apply(X))


def boost(model, X, y, weights, ids, shards):
    """Run a fitted estimator's boosting again, on the rows `ids` alone."""
    rows = np.arange(len(ids), dtype=np.uint32)
    settings, schema = model._settings(), model._model.schema
    table = _core.Table.from_matrix(X[ids])
    dataset = _core.Dataset(
        table,
        rows,
        ids.astype(np.uint32),
        is_categorical=model.is_categorical_.tolist(),
        params=core_params(_core.BinParams, settings, schema),
        seed=model.random_state,
        n_threads=1,
        shards=shards,
    )
    own_weights = None if weights is None else weights[ids]
    sample = Sample(X, rows, ids, y[ids].astype(float), own_weights, shards=shards)
    loss = settings.loss(len(getattr(model, "classes_", ())))
    objective = sample.objective(loss, 1)
    start = objective.best_constant(X.shape[1], np.zeros((objective.n_outputs, len(ids))))
    scores = np.repeat(start.intercept[:, None], len(ids), axis=1)
    params = tree_params(settings, schema, loss.kind)
    units = objective.units(scores)
    if model.max_cat_threshold == "auto":
        problem = Problem(schema, None, loss, sample, table, {})
        make = partial(_core.Booster, dataset, objective, units)
        params.level_set_limits = limit_level_sets(settings, problem, objective, start, make)
    booster = _core.Booster(dataset, objective, units, params)
    for i in range(model.n_estimators):
        start = start.extended([booster.grow(i, start, scores)])
    return start.to_bytes()


@allow_rare_levels
@given(problems_of_every_kind(), st.sampled_from([(0.1, 0.2, 0.7), (0, 0.03, 0.97)]))
def test_three_uneven_shards(problem, shares):
    model, X, y, weights = problem
    whole = model_bytes(model.fit(X, y, weights))
    X = X.copy()
    for j, levels in model._model.schema.levels.items():
        X[:, j] = [levels.values.index(v) if v in levels.values else -1 for v in X[:, j]]
    owner = np.random.default_rng(0).choice(3, len(y), p=shares)
    parts = [np.flatnonzero(owner == shard) for shard in range(3)]
    found = run_shards(lambda ids, shards: boost(model, X, y, weights, ids, shards), parts)
    assert found == [whole] * 3


@pytest.mark.parametrize("objective", ["squared_error", "absolute_error"])
def test_shards_grow_several_leaves_in_one_exchange(objective):
    X, y = numerical(20_000)
    model = SilvicRegressor(objective=objective, num_leaves=63)

    def count_exchanges(n_estimators):
        whole = model_bytes(model.set_params(n_estimators=n_estimators).fit(X, y))
        work = lambda ids, shard: (boost(model, X, y, None, ids, shard), shard.n_exchanges)  # noqa: E731
        (found, n_exchanges), _ = run_shards(work, np.array_split(np.arange(len(y)), 2))
        assert found == whole
        return n_exchanges

    assert 0 < count_exchanges(6) - count_exchanges(1) < 5 * 62 / 2


@pytest.mark.parametrize("budget", [0, 100_000])
def test_evicting_histograms_changes_nothing(budget):
    X, y = numerical(3000)

    def grow(histogram_bytes):
        settings = SilvicRegressor(num_leaves=100, min_child_samples=2)._settings()
        params = core_params(
            _core.TreeParams, settings, Schema(None, np.zeros(X.shape[1], bool), {})
        )
        params.histogram_bytes = histogram_bytes
        objective = _core.Objective("squared_error", y)
        scores = np.zeros((1, len(y)))
        booster = _core.Booster(make_dataset(X), objective, objective.units(scores), params)
        return booster.grow(0, objective.best_constant(X.shape[1], scores), scores)

    assert grow(budget).to_bytes() == grow(2**30).to_bytes()


@pytest.mark.parametrize("gradient_bits", [12, 24])
@pytest.mark.parametrize("n_classes", [0, 2])
def test_listing_a_small_leafs_sparse_values_changes_nothing(n_classes, gradient_bits):
    """Shards never list them, since lists cannot be summed."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 200)) * (rng.random((4000, 200)) < 0.05)
    y = X[:, :20].sum(axis=1)
    y = classes(y, n_classes) if n_classes else y
    model = (SilvicClassifier if n_classes else SilvicRegressor)(
        n_estimators=2, num_leaves=80, min_child_samples=2, gradient_bits=gradient_bits
    )
    whole = model_bytes(model.fit(X, y))
    parts = np.array_split(np.arange(4000), 2)
    found = run_shards(lambda ids, shards: boost(model, X, y, None, ids, shards), parts)
    assert found == [whole] * 2
