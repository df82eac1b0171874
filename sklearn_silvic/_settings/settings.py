"""The settings of one fit."""

from copy import deepcopy
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np

from sklearn_silvic._settings.losses import (
    AFT_ERRORS,
    CUSTOM,
    LOSSES,
    REGRESSION_LOSSES,
    Loss,
    Task,
    declared_loss,
)
from sklearn_silvic._settings.parameters import (
    DECLARED,
    ClassifierParameters,
    RankerParameters,
    RegressorParameters,
    SharedParameters,
    SurvivalParameters,
)
from sklearn_silvic._settings.scorings import listed_scorers


def _is_mapping(name: str, value: Any) -> bool:
    """A pandas Series of directions counts as one, as it does in the fit."""
    return name == "monotone_constraints" and hasattr(value, "keys")


class LightGBMSettings:
    """What only sklearn_silvic.lightgbm sets. It also has a `boosting_type` of "rf"."""

    zero_as_missing: bool = False
    orders_categories: bool = False  # of pandas, if `categorical_features` lists other columns
    mutes_stumps: bool = False  # a tree without a split outputs 0
    subsample_by_class: tuple[float, ...] = ()  # of two classes. `subsample` is their mean.
    bin_seed: int | None = None  # in place of the fit's seed, so that all fits can share bins
    # Variants of DART. LightGBM's always leaves the intercept out with the first iteration.
    uniform_drop: bool = False
    xgboost_dart_mode: bool = False
    drops_intercept: bool = False


class Settings(
    SharedParameters,
    RegressorParameters,
    ClassifierParameters,
    RankerParameters,
    SurvivalParameters,
    LightGBMSettings,
):
    """An attribute for each of the task's parameters, and the seed that was drawn. Immutable."""

    task: Task
    seed: int

    def __init__(self, task: Task, seed: int = 0, **given: Any) -> None:
        """Parameters that aren't given get their defaults, and unknown ones are left out."""
        values = {name: given.get(name, own.default) for name, own in DECLARED[task].items()}
        values |= {name: given[name] for name in LightGBMSettings.__annotations__ if name in given}
        vars(self).update(values, task=task, seed=seed)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Settings are immutable. Use replace().")

    @classmethod
    def from_stored(cls, task: Task, seed: int, listed: dict[str, Any]) -> Self:
        declared = DECLARED[task].items()
        return cls(task, seed, **{name: listed.get(name, own.if_absent) for name, own in declared})

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DECLARED[self.task]}

    @property
    def repeats_rows(self) -> bool:
        """Whether a small table's whole weights stand for copies of its rows."""
        is_plain = (
            self.task in ("regressor", "classifier")
            and not callable(self.objective)
            and self.objective != "normal"
        )
        return is_plain and self.min_child_samples == "auto"

    @property
    def holds_out_rows(self) -> bool:
        """Whether a fit without `X_val` takes validation rows from the training rows."""
        return self.early_stopping not in ("auto", False)

    @property
    def stops_early(self) -> bool:
        """If there are validation rows. Under DART, an earlier iteration's model is gone."""
        return bool(self.early_stopping) and self.boosting_type == "gbdt"

    @property
    def wants_vector_leaves(self) -> bool:
        return self.multi_strategy == "multi_output_tree"

    @property
    def min_level_rows(self) -> int:
        return 3 if self.min_data_in_bin == "auto" else int(self.min_data_in_bin)

    @property
    def seed_of_bins(self) -> int:
        return self.seed if self.bin_seed is None else self.bin_seed

    def replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def recorded(self) -> Self:
        """Return what a fitted model keeps: a copy without functions or random generators."""
        kept: dict[str, Any] = {
            name: deepcopy(dict(value) if _is_mapping(name, value) else value)
            for name, value in vars(self).items()
            if not any(map(callable, listed_scorers(value) if name == "scoring" else [value]))
            and not isinstance(value, np.random.RandomState | np.random.Generator)
        }
        kept.setdefault("objective", CUSTOM)
        return type(self)(**kept)

    def loss(self, n_classes: int = 0, *, is_multilabel: bool = False) -> Loss:
        custom = self.objective if callable(self.objective) else None
        if self.task == "ranker":
            gains = self.label_gain if isinstance(self.label_gain, str) else self._listed_gains()
            parameters = float(self.ndcg_at), float(gains == "exponential")
            return Loss(LOSSES["lambdarank"], 0, parameters, label_gain=gains)
        if self.task == "survival":
            return Loss(LOSSES[str(self.objective)], 0, (float(AFT_ERRORS.index(self.aft_error)),))
        if hasattr(custom, "links"):
            if self.task != "regressor":
                raise ValueError("An objective with links needs SilvicRegressor.")
            return declared_loss(custom)
        if is_multilabel and self.objective in ("binary", "multiclass"):
            raise ValueError(
                f"objective={self.objective!r} needs one column of classes as y. For a column of 0 "
                'and 1 for each of several labels, use objective="log_loss".'
            )
        if is_multilabel:
            return Loss(LOSSES["cross_entropy"], custom=custom)
        if self.task == "classifier":
            name = "binary_log_loss" if n_classes == 2 else "multiclass_log_loss"
            return Loss(LOSSES[name], n_classes, custom=custom)
        is_single = isinstance(self.quantile, Real)
        if self.objective == "quantile":
            return Loss(
                LOSSES["quantile" if is_single else "sorted_quantiles"], 0, self._quantiles()
            )
        if not is_single or self.quantile != 0.5:
            raise ValueError(
                f'quantile={self.quantile!r} needs objective="quantile", not {self.objective!r}.'
            )
        if not isinstance(self.objective, str):
            return Loss(LOSSES["squared_error"], custom=custom)
        kind = REGRESSION_LOSSES[self.objective]
        if kind.name in ("gamma", "mape"):  # their own ways to keep steps safe
            return Loss(kind, 0, (float(self.max_delta_step == "auto"),))
        return Loss(kind, 0, (getattr(self, kind.parameter),) if kind.parameter else ())

    def _listed_gains(self) -> tuple[float, ...]:
        given = list(self.label_gain)
        if not given or not all(isinstance(g, Real) and 0 <= float(g) <= 1e100 for g in given):
            raise ValueError(f"label_gain must hold numbers from 0 to 1e100, not {given!r}.")
        return tuple(map(float, given))

    def _quantiles(self) -> tuple[float, ...]:
        given = [self.quantile] if isinstance(self.quantile, Real) else list(self.quantile)
        inside = all(isinstance(q, Real) and 0 < float(q) < 1 for q in given)
        if not given or not inside or given != sorted(set(given)):
            raise ValueError(
                f"quantile must hold ascending numbers between 0 and 1, not {self.quantile!r}."
            )
        return tuple(map(float, given))
