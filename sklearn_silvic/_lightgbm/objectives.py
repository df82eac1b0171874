"""The `objective` line of model.txt, which names a loss and implies a link."""

from sklearn_silvic._core import Curve, Link

# LightGBM's name for each of the core's losses.
NAMES = {
    "squared_error": "regression",
    "absolute_error": "regression_l1",
    **{name: name for name in ("huber", "quantile", "poisson", "gamma", "tweedie", "lambdarank")},
    "sorted_quantiles": "quantile",
    "binary_log_loss": "binary",
    "multiclass_log_loss": "multiclass",
}

CUSTOM = "custom"
CLASSIFYING = ("binary", "multiclass", "multiclassova")
RANKING = ("lambdarank", "rank_xendcg")
_MAY_BE_SQUARED = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_CURVES = {
    **dict.fromkeys([*_MAY_BE_SQUARED, *RANKING, CUSTOM], Curve.identity),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Curve.exp),
    **dict.fromkeys(["binary", "multiclassova", "cross_entropy"], Curve.sigmoid),
    "multiclass": Curve.softmax,
    "cross_entropy_lambda": Curve.softplus,
}


def read_objective(line: str, n_outputs: int, averages: bool) -> tuple[str, Link]:
    name, *words = line.split(" ")
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    curve = Curve.signed_square if "sqrt" in options and name in _MAY_BE_SQUARED else _CURVES[name]
    scale = float(options["sigmoid"]) if name in ("binary", "multiclassova") else 1
    if not 0 < scale < float("inf"):
        raise ValueError("sigmoid must be positive")
    expected = int(options["num_class"]) if name.startswith("multiclass") else 1
    if name != CUSTOM and expected != n_outputs:
        raise ValueError(f"it has {expected} outputs, but num_class is {n_outputs}")
    return name, Link(curve, scale, averages)


def write_objective(name: str, n_outputs: int, link: Link) -> str:
    if link.curve == Curve.sorted:
        raise ValueError("it sorts its quantiles. Export each select_output(k) instead")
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
