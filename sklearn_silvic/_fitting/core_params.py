"""A fit's settings, in the form that the core takes."""

from typing import Any, TypeVar

from sklearn_silvic import _core
from sklearn_silvic._inputs.constraints import (
    interaction_groups,
    monotone_directions,
    unused_features,
)
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.losses import LossKind
from sklearn_silvic._settings.settings import Settings

_Params = TypeVar("_Params", _core.TreeParams, _core.BinParams)


def core_params(kind: type[_Params], settings: Settings, schema: Schema) -> _Params:
    """Fill the fields that the core lists. None and "auto" leave a field as the core has it."""
    derived: dict[str, Any] = {
        "monotone_constraints": monotone_directions(settings.monotone_constraints, schema),
        "interaction_constraints": interaction_groups(settings.interaction_constraints, schema),
        "level_set_limits": {},  # which `Training` measures
        "vector_leaves": settings.wants_vector_leaves,
        "linear_tree": bool(settings.linear_tree),
        "bounds_linear_terms": settings.linear_tree == "bounded",
        "coded_columns": list(schema.levels),
        "unused_columns": unused_features(settings, schema),
        # A narrow last bin would hold a few hours, whose luck all later dates would then share.
        "even_columns": [j for j, kind in schema.times.items() if kind != "durations"],
        "reads_unseen_missing_as_zero": settings.unseen_missing == "zero",
    }
    params = kind()
    for name in kind.names:
        value = derived[name] if name in derived else getattr(settings, name)
        if value not in (None, "auto"):
            setattr(params, name, value)
    return params


def tree_params(settings: Settings, schema: Schema, loss: LossKind) -> _core.TreeParams:
    if loss.needs_all_rows and settings.split_sample == "auto":
        settings = settings.replace(split_sample=1)
    if settings.boosting_type == "rf":
        settings = settings.replace(learning_rate=1)
    return core_params(_core.TreeParams, settings, schema)
