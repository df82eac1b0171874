"""Parameters and losses are declared once in Python and once in the core, and the two agree."""

import dataclasses
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from sklearn_silvic import SilvicRegressor, _core
from sklearn_silvic._fitting.core_params import core_params
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.losses import LOSSES
from sklearn_silvic._settings.parameters import SharedParameters
from sklearn_silvic._settings.settings import LightGBMSettings

OBJECTIVES = Path(__file__).parents[2] / "native" / "objective" / "objective.hpp"
USED_IN_PYTHON = """n_estimators categorical_features early_stopping validation_fraction
n_iter_no_change tol scoring score_training warm_start importance_type device n_jobs verbose
random_state offset_column unseen_missing boosting_type drop_rate max_drop skip_drop
derive_features text_features level_statistics word_model time_ordered multi_strategy"""
DERIVED = {
    "seed",
    "bounds_linear_terms",
    "coded_columns",
    "unused_columns",
    "even_columns",
    "vector_leaves",
    "reads_unseen_missing_as_zero",
    "level_set_limits",
}


def test_each_parameter_reaches_the_core_or_is_known_to_stay_in_python():
    in_core = {*_core.TreeParams.names, *_core.BinParams.names} - DERIVED
    in_core -= set(LightGBMSettings.__annotations__)
    assert set(SharedParameters._declared) == in_core | set(USED_IN_PYTHON.split())


def test_zero_and_false_reach_the_core_and_auto_does_not():
    settings = SilvicRegressor(reg_lambda=0, subsample_freq=0, max_depth=None)._settings()
    params = core_params(_core.TreeParams, settings, Schema(None, np.zeros(1, bool), {}))
    assert (params.reg_lambda, params.subsample_freq, params.max_depth) == (0, 0, -1)
    assert params.cat_l2 is None
    with pytest.raises(AttributeError, match="immutable"):
        settings.reg_lambda = 1


def test_the_constructor_is_an_ordinary_one():
    parameter = inspect.signature(SilvicRegressor).parameters["num_leaves"]
    assert (parameter.kind, parameter.annotation) == (parameter.KEYWORD_ONLY, int)
    assert not dataclasses.is_dataclass(SilvicRegressor())
    with pytest.raises(TypeError, match=r"SilvicRegressor.*'leaves'"):
        SilvicRegressor(leaves=3)


def test_both_tables_have_the_same_losses():
    assert re.findall(r"^  LOSS\((\w+)\)", OBJECTIVES.read_text(), re.MULTILINE) == list(LOSSES)


@pytest.mark.parametrize("kind", LOSSES.values(), ids=list(LOSSES))
def test_a_loss_has_the_link_and_the_hessian_that_its_row_states(kind):
    n_classes = {"binary_log_loss": 2, "multiclass_log_loss": 3}.get(kind.name, 0)
    parameters = {None: (), "quantile": (0.5,)}.get(kind.parameter, (1.5,))
    parameters = (10, 1) if kind.task == "ranker" else parameters
    parameters = (0,) if kind.name in ("aft", "declared") else parameters
    ends = np.array([2], dtype=np.uint32)
    y = np.array([0.0, 1.0]) + (kind.task == "regressor")
    y = np.array([y + 1, y + 1]) if kind.task == "survival" else y
    objective = _core.Objective(
        kind.name, y, n_classes=n_classes, parameters=parameters, query_ends=ends
    )
    assert (objective.link.curve, _core.hessian_kind(objective)) == (kind.curve, kind.hessian)
    if kind.name == "declared":  # whose shape and derivatives come from the caller
        return
    assert tuple(objective.link.curves) == (kind.shape.curves if kind.shape else ())
    hessians = objective.derivatives(np.full((objective.n_outputs, 2), 0.3))[1]
    assert (hessians == 1).all() == (kind.hessian != "varying")
