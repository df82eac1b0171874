"""The table of losses. Each has a file of its name in native/objective/."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from sklearn_silvic._core import Curve
from sklearn_silvic._types import Floats

Task = Literal["regressor", "classifier", "ranker", "survival"]
Differentiate = Callable[[Floats, Floats], tuple[Any, Any]]

# What stands for a callable objective in a stored model. It is LightGBM's word.
CUSTOM = "custom"


AFT_ERRORS = ("normal", "logistic", "extreme")  # in the order of native/objective/errors.hpp
_OWN_CURVES = {own.name: own for own in (Curve.identity, Curve.exp, Curve.sigmoid, Curve.softplus)}


@dataclass(frozen=True)
class Shape:
    """Of a loss that doesn't simply have an output for each column of y, class or quantile.

    Offsets and constraints apply to its first output.
    """

    n_targets: int  # the columns of y
    curves: tuple[Curve, ...]  # of each output's link


_WITH_SCALE = Curve.identity, Curve.exp


@dataclass(frozen=True)
class LossKind:
    name: str
    lightgbm_name: str
    curve: Curve  # of the link
    hessian: Literal["unit", "refitted", "varying"]  # see native/objective/objective.hpp
    domain: Literal["any", "non-negative", "positive", "shares"] = "any"  # of a regressor's y
    parameter: str | None = None  # the estimator's parameter that shapes the loss
    task: Task | None = "regressor"  # None if no estimator offers it by name
    needs_all_rows: bool = False  # splits chosen from a sample can raise it by several percent
    shape: Shape | None = None

    @property
    def score_name(self) -> str:
        return _SCORES[self.name][0] if self.name in _SCORES else self.name

    @property
    def score_factor(self) -> float:
        """From the core's negated loss to the usual sign and unit."""
        return _SCORES[self.name][1] if self.name in _SCORES else -1


# The core has half of the squared error and of each deviance.
_SCORES = {
    "squared_error": ("squared_error", -2),
    **{name: (f"{name}_deviance", -2) for name in ("poisson", "gamma", "tweedie")},
    **dict.fromkeys(["quantile", "sorted_quantiles"], ("pinball_loss", -1)),
    **dict.fromkeys(["binary_log_loss", "multiclass_log_loss"], ("log_loss", -1)),
    **dict.fromkeys(["normal", "cox", "aft"], ("negative_log_likelihood", -1)),
    "declared": ("loss", -1),
    "lambdarank": ("ndcg", 1),
}


_KINDS = (
    LossKind("squared_error", "regression", Curve.identity, "unit"),
    LossKind("absolute_error", "regression_l1", Curve.identity, "refitted"),
    LossKind("huber", "huber", Curve.identity, "refitted", parameter="huber_delta"),
    LossKind("plain_huber", "huber", Curve.identity, "unit", parameter="huber_delta", task=None),
    LossKind("fair", "fair", Curve.identity, "varying", parameter="fair_c", task=None),
    LossKind("quantile", "quantile", Curve.identity, "refitted", parameter="quantile"),
    LossKind("sorted_quantiles", "quantile", Curve.sorted, "refitted", parameter="quantile"),
    LossKind("mape", "mape", Curve.identity, "refitted", needs_all_rows=True),
    LossKind("plain_mape", "mape", Curve.identity, "refitted", task=None, needs_all_rows=True),
    LossKind("cross_entropy", "cross_entropy", Curve.sigmoid, "varying", "shares"),
    LossKind("poisson", "poisson", Curve.exp, "varying", "non-negative"),
    LossKind("gamma", "gamma", Curve.exp, "varying", "positive"),
    LossKind("tweedie", "tweedie", Curve.exp, "varying", "non-negative", "tweedie_variance_power"),
    LossKind("normal", "normal", Curve.identity, "varying", shape=Shape(1, _WITH_SCALE)),
    LossKind(
        "cox", "cox", Curve.identity, "varying", task="survival", shape=Shape(2, _WITH_SCALE[:1])
    ),
    LossKind("aft", "aft", Curve.identity, "varying", task="survival", shape=Shape(2, _WITH_SCALE)),
    LossKind("declared", "declared", Curve.identity, "varying", task=None),  # see `declared_loss`
    LossKind("binary_log_loss", "binary", Curve.sigmoid, "varying", task="classifier"),
    LossKind("multiclass_log_loss", "multiclass", Curve.softmax, "varying", task="classifier"),
    LossKind("lambdarank", "lambdarank", Curve.identity, "varying", task="ranker"),
)
LOSSES = {kind.name: kind for kind in _KINDS}

_SQUARED = "regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse"
_ABSOLUTE = "l1 mean_absolute_error mae"
# By every value of a regressor's `objective`: our names, LightGBM's, and its other spellings.
REGRESSION_LOSSES = {
    name: kind
    for kind in _KINDS
    if kind.task == "regressor" and kind.curve != Curve.sorted
    for name in (kind.name, kind.lightgbm_name)
}
REGRESSION_LOSSES |= dict.fromkeys(_SQUARED.split(), LOSSES["squared_error"])
REGRESSION_LOSSES |= dict.fromkeys(_ABSOLUTE.split(), LOSSES["absolute_error"])
REGRESSION_LOSSES |= {
    "xentropy": LOSSES["cross_entropy"],
    "mean_absolute_percentage_error": LOSSES["mape"],
}


@dataclass(frozen=True)
class Loss:
    """The loss of one fit."""

    kind: LossKind
    n_classes: int = 0
    parameters: tuple[float, ...] = ()
    # The user's derivatives. `kind` then only gives the link and the validation score.
    custom: Differentiate | None = None
    label_gain: str | tuple[float, ...] = "exponential"  # of a ranker

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.parameters if self.kind.parameter == "quantile" else ()

    @property
    def is_stratified(self) -> bool:
        """Whether drawn rows keep the shares of the classes, or of the events."""
        return self.n_classes > 0 or self.kind.task == "survival"

    def count_outputs(self, y: Floats) -> int:
        if self.kind.shape:
            return len(self.kind.shape.curves)
        n_targets = y.shape[1] if y.ndim == 2 else 1
        is_softmax = self.kind.curve == Curve.softmax
        return self.n_classes if is_softmax else max(len(self.quantiles), n_targets)


def has_shape(lightgbm_name: str) -> bool:
    """Whether a fitted model's loss declared one."""
    return lightgbm_name == "declared" or bool(
        lightgbm_name in LOSSES and LOSSES[lightgbm_name].shape
    )


def declared_loss(function: Any) -> Loss:
    """Take a callable objective that has the attribute `links`."""
    links, n_targets = list(function.links), getattr(function, "n_targets", 1)
    if not links or not set(links) <= _OWN_CURVES.keys() or not hasattr(function, "loss"):
        raise ValueError(
            f"An objective with links needs one of {list(_OWN_CURVES)} for each output, and a "
            "method loss(y, raw)."
        )
    curves = tuple(map(_OWN_CURVES.__getitem__, links))
    kind = replace(LOSSES["declared"], shape=Shape(n_targets, curves))
    return Loss(kind, 0, tuple(float(own.value) for own in curves), function)
