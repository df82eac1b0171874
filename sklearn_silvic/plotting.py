"""Pictures of a fitted estimator. Needs matplotlib."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_silvic._estimators.auto import AutoEstimator
from sklearn_silvic._estimators.fitted import FittedEstimator
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.tree_table import TreeTable
from sklearn_silvic._settings.scorings import TRAINING

__all__ = ["plot_importance", "plot_training_curve", "plot_tree"]

_SHOWN_OUTPUTS = 3
_SHOWN_LEVELS = 4
# A dollar sign in a column's name or a level must not start a formula.
_AS_TEXT = {"parse_math": False, "usetex": False}


def _model_of(estimator: Any) -> FittedModel:
    if isinstance(estimator, AutoEstimator):
        estimator = estimator._best()
    if not isinstance(estimator, FittedEstimator):
        raise TypeError(
            f"The plots take a Silvic estimator, not {type(estimator).__name__}. Pass a "
            "pipeline's last step, a search's best_estimator_, or the booster_.estimator of an "
            "estimator of sklearn_silvic.lightgbm."
        )
    return estimator._fitted()


def _axes(ax: Any, size: tuple[float, float]) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def plot_importance(estimator: Any, *, max_features: int | None = 20, ax: Any = None) -> Any:
    """Draw `feature_importances_` as bars, the largest on top.

    Parameters
    ----------
    estimator : Silvic estimator
        Fitted. Its `importance_type` says what is measured.
    max_features : int or None, default=20
        The most bars. None draws all.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    labels = _model_of(estimator).schema.titles()
    shares = estimator.feature_importances_
    if max_features is not None:
        check_scalar(max_features, "max_features", Integral, min_val=1)
    order = np.argsort(-shares, kind="stable")[:max_features][::-1]
    ax = _axes(ax, (6.4, 1 + 0.28 * len(order)))
    ax.barh(range(len(order)), shares[order])
    ax.set_yticks(range(len(order)), [labels[j] for j in order], **_AS_TEXT)
    by_gain = getattr(estimator, "best_estimator_", estimator).importance_type == "gain"
    ax.set_xlabel("share of the gain" if by_gain else "share of splits")
    return ax


def plot_training_curve(estimator: Any, *, score: str | None = None, ax: Any = None) -> Any:
    """Draw a score by iteration for each set of rows, and mark the iteration kept.

    Parameters
    ----------
    estimator : Silvic estimator
        Fitted with `X_val`, `early_stopping=True` or `score_training=True`. For an Auto
        estimator, the curves are those of its best trial.
    score : str, default=None
        One of the names in `history_`. None takes the first.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    model = _model_of(estimator)
    if not (history := estimator.history_):
        if isinstance(estimator, AutoEstimator):
            raise ValueError("This estimator recorded no trials, which take at least 200 rows.")
        raise ValueError(
            "This estimator recorded no scores. Fit it with X_val and y_val, with "
            "early_stopping=True, or with score_training=True."
        )
    names = list(next(iter(history.values())))
    if (score := score or names[0]) not in names:
        raise ValueError(f"score must be one of {names}, not {score!r}.")
    ax = _axes(ax, (6.4, 4))
    labels = sorted(history, key=lambda rows: rows != TRAINING)
    lines = [ax.plot(history[rows][score], label=rows)[0] for rows in labels]
    if not isinstance(estimator, AutoEstimator):
        kept = model.trees.n_iterations
        labels.append(f"kept: {kept}")
        lines.append(ax.axvline(kept, color="grey", linestyle=":", label=labels[-1]))
    ax.set_xlabel("iteration")
    ax.set_ylabel(score, **_AS_TEXT)
    for text in ax.legend(lines, labels).get_texts():
        text.set(**_AS_TEXT)
    return ax


def _shown_value(value: float | list[float]) -> str:
    if not isinstance(value, list):
        return f"{value:.4g}"
    highest = sorted(range(len(value)), key=lambda k: -value[k])[:_SHOWN_OUTPUTS]
    return ", ".join(f"[{k}] {value[k]:.3g}" for k in highest)


def _caption(node: dict[str, Any], is_cut: bool) -> str:
    if node["left_child"] is None or is_cut:
        return f"{_shown_value(node['value'])}, {node['count']:,} rows" + (" …" if is_cut else "")
    levels = node["levels"]
    if levels:
        test = "in " + ", ".join(levels[:_SHOWN_LEVELS])
        if len(levels) > _SHOWN_LEVELS:
            test += f", {len(levels) - _SHOWN_LEVELS} more"
    elif not isinstance(at := node["threshold"], float):
        test = f"≤ {at}"
    else:
        # The bin of zero ends at 1e-35 either way.
        test = f"≤ {at:.6g}" if not 1e-35 < abs(at) < 2e-35 else "< 0" if at < 0 else "≤ 0"
    takes_missing = node["missing_type"] != "None" and node["missing_direction"] == "left"
    return f"{node['split_feature']}\n{test}" + (" or missing" if takes_missing else "")


def plot_tree(
    estimator: Any, tree_index: int = 0, *, max_depth: int | None = 4, ax: Any = None
) -> Any:
    """Draw one tree from left to right. Rows that pass a test take the upper branch.

    A linear leaf shows its constant, without its slopes. A vector leaf shows its three highest
    values, each after the number of its output.

    Parameters
    ----------
    estimator : Silvic estimator
        Fitted.
    tree_index : int, default=0
        Numbered as in `apply`. The first iteration's values include the intercept.
    max_depth : int or None, default=4
        The most splits drawn along a path. None draws all.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    table = TreeTable(_model_of(estimator))
    check_scalar(tree_index, "tree_index", Integral, min_val=0, max_val=table.n_trees - 1)
    if max_depth is not None:
        check_scalar(max_depth, "max_depth", Integral, min_val=1)
    last = np.inf if max_depth is None else max_depth + 1
    nodes = [node for node in table.nodes(tree_index) if node["node_depth"] <= last]
    ends = [node for node in nodes if node["left_child"] is None or node["node_depth"] == last]
    heights = {node["node_index"]: float(i) for i, node in enumerate(ends)}
    depth = max(node["node_depth"] for node in ends)
    ax = _axes(ax, (min(2.2 * depth, 60), min(0.8 + 0.42 * len(ends), 120)))

    for node in reversed(nodes):
        x, name = node["node_depth"], node["node_index"]
        is_end = name in heights
        if not is_end:
            passing, failing = heights[node["left_child"]], heights[node["right_child"]]
            heights[name] = (passing + failing) / 2
            for y, answer in ((passing, "yes"), (failing, "no")):
                ax.plot([x, x + 0.5, x + 0.5, x + 1], [heights[name]] * 2 + [y] * 2, color="0.6")
                side = "bottom" if answer == "yes" else "top"
                ax.text(x + 0.5, y, answer, ha="center", va=side, size=7, color="0.4")
        caption = _caption(node, is_end and node["left_child"] is not None)
        box = {"boxstyle": "round", "facecolor": "#fdf0d5" if is_end else "#e3eef9", "lw": 0.5}
        ax.text(x, heights[name], caption, ha="center", va="center", size=8, bbox=box, **_AS_TEXT)
    ax.set(xlim=(0.5, depth + 0.5), ylim=(len(ends) - 0.3, -0.7))
    ax.set_axis_off()
    return ax
