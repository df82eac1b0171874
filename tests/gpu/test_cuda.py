"""What is CUDA's own: its driver, its memory, and how little leaves the GPU."""

import re

import numpy as np
import pytest
from scipy import sparse
from support.data import classes, mixed_frame, numerical
from support.small_fit import fit

from sklearn_silvic import SilvicClassifier, SilvicRegressor, _core
from sklearn_silvic._fitting import gpu_access


@pytest.fixture
def device():
    return "cuda"


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"driver_version": 11080}, "driver is too old: it supports CUDA 11"),
        ({"capability": 70}, "too old: it lacks compute capability 7.5"),
        ({"memory": 5000}, "out of memory"),
        ({"memory": 30_000}, "out of memory"),
    ],
    ids=str,
)
def test_an_unfit_system_is_named(configure, settings, cause):
    configure(**settings)
    with pytest.raises(RuntimeError, match=cause):
        fit("cuda")


@pytest.mark.parametrize(
    ("library", "cause"), [("missing.so", "no NVIDIA driver"), (_core.__file__, "lacks cuInit")]
)
def test_a_missing_or_incomplete_driver(options, library, cause):
    options.stand_in = library
    with pytest.raises(RuntimeError, match=cause):
        fit("cuda")


def test_this_machine_has_a_working_gpu_or_says_why_not():
    status = gpu_access.status("cuda")
    if status.works:
        assert fit("cuda").device_ == "cuda"
        return
    assert ("no CUDA kernels" in status.detail) == (_core.CUDA_VERSION == 0)
    with pytest.raises(RuntimeError, match=re.escape(status.detail)):
        fit("cuda")


def test_sparse_data_that_would_not_fit_is_refused_before_any_copy(stand_in, configure):
    X = sparse.random(3000, 500, density=0.02, random_state=0, format="csr")
    configure(memory=10**6)
    with pytest.raises(RuntimeError, match="a byte for every value, zeros too"):
        SilvicRegressor(device="cuda").fit(X, np.arange(3000.0))
    assert stand_in.count("byte up") == 0


def test_histograms_that_do_not_fit_are_built_again(same_model, stand_in, configure):
    X, y = numerical(1000, 3)
    model = SilvicRegressor(n_estimators=1, num_leaves=40, min_child_samples=5)
    same_model(model, X, y)
    n_launches = stand_in.count("add_blocks")
    stand_in.forget()
    configure(memory=12 * 256 * 32 * 24)
    same_model(model, X, y)
    assert stand_in.count("add_blocks") > n_launches


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_an_iteration_moves_no_rows_either_way(stand_in, n_classes):
    X, y = mixed_frame(6000)
    kind, y = (SilvicClassifier, classes(y, n_classes)) if n_classes else (SilvicRegressor, y)
    totals = []

    def note(iteration, score):
        totals.append([stand_in.count("byte up"), stand_in.count("byte down")])

    model = kind(n_estimators=3, num_leaves=4, subsample=0.8, early_stopping=True, device="cuda")
    model.fit(X, y, callback=note)
    # Less than a byte a row for each tree.
    assert 0 < np.diff(totals, axis=0).max() < len(y) * (n_classes if n_classes > 2 else 1)


def test_data_that_takes_several_copies_to_upload(same_model):
    X, y = numerical(36_000, 3)
    same_model(SilvicRegressor(n_estimators=1, num_leaves=3), X, y)


def test_validation_rows_with_missing_values_that_training_lacks(same_model):
    X, y = numerical(900)
    rows = {"X_val": numerical(900, missing=0.3)[0], "y_val": y}
    model = SilvicRegressor(n_estimators=3, num_leaves=6)
    found = same_model(model, X, y, **rows).validation_score_
    np.testing.assert_array_equal(
        found, model.set_params(device="cpu").fit(X, y, **rows).validation_score_
    )


def test_a_scorer_and_validation_rows_of_the_users_own(same_model):
    X, y = mixed_frame(900)
    rows = {"X_val": X[600:], "y_val": y[600:], "sample_weight_val": np.arange(300.0)}
    for scoring in ("loss", "r2"):
        model = SilvicRegressor(n_estimators=3, num_leaves=4, early_stopping=True, scoring=scoring)
        assert len(same_model(model, X[:600], y[:600], **rows).validation_score_) == 4
