"""The `objective` line of model.txt, which names a loss and implies a link."""

from sklearn_silvic._core import Curve, Link
from sklearn_silvic._settings.aliases import OBJECTIVES
from sklearn_silvic._settings.losses import CUSTOM, LOSSES, REGRESSION_LOSSES, Task, has_shape

# The losses that no estimator of ours offers.
_OTHER_LOSSES: dict[str, tuple[Task, Curve]] = {
    **dict.fromkeys(["fair", CUSTOM], ("regressor", Curve.identity)),
    "cross_entropy_lambda": ("regressor", Curve.softplus),
    "multiclassova": ("classifier", Curve.sigmoid),
    "rank_xendcg": ("ranker", Curve.identity),
}
_LOSSES = _OTHER_LOSSES | {
    kind.lightgbm_name: (kind.task, kind.curve)
    for kind in LOSSES.values()
    if kind.task and kind.curve != Curve.sorted and not kind.shape
}
_MAY_BE_SQUARED = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")


def task_of(name: str) -> Task:
    return _LOSSES[name][0]


def lightgbm_name(objective: str) -> str:
    """Return LightGBM's main name for any spelling of a loss, ours included."""
    if objective in REGRESSION_LOSSES:
        return REGRESSION_LOSSES[objective].lightgbm_name
    return OBJECTIVES.get(objective, objective)


def read_objective(line: str, n_outputs: int, averages: bool) -> tuple[str, Link]:
    name, *words = line.split(" ")
    name = lightgbm_name(name)
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    curve = (
        Curve.signed_square if "sqrt" in options and name in _MAY_BE_SQUARED else _LOSSES[name][1]
    )
    scale = float(options["sigmoid"]) if name in ("binary", "multiclassova") else 1
    if not 0 < scale < float("inf"):
        raise ValueError("sigmoid must be positive")
    expected = int(options["num_class"]) if name.startswith("multiclass") else 1
    if name != CUSTOM and expected != n_outputs:
        raise ValueError(f"it has {expected} outputs, but num_class is {n_outputs}")
    return name, Link(curve, scale, averages)


def write_objective(name: str, n_outputs: int, link: Link) -> str:
    if has_shape(name):
        raise ValueError(f"it has no counterpart of the loss {name!r}")
    if link.curve == Curve.sorted:
        raise ValueError("it sorts its quantiles. Export each select_output(k) instead")
    if n_outputs > 1 and name == "cross_entropy":
        name = "multiclassova"  # which also has a sigmoid for each output
    if n_outputs > 1 and not name.startswith("multiclass"):
        if link.curve != Curve.identity:
            raise ValueError("it has several outputs and a link. Export each select_output(k)")
        return CUSTOM
    words = [name]
    if name.startswith("multiclass"):
        words.append(f"num_class:{n_outputs}")
    if name in ("binary", "multiclassova"):
        words.append(f"sigmoid:{link.scale!r}".removesuffix(".0"))
    if link.curve == Curve.signed_square:
        words.append("sqrt")
    return " ".join(words)
