"""LightGBM's plot of importances. Needs matplotlib."""

from typing import Any

import numpy as np


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: tuple[float, float] | None = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> Any:
    """Draw a bar for each feature of an estimator or a Booster, and return the Axes."""
    import matplotlib.pyplot as plt

    if importance_type == "auto":
        importance_type = getattr(booster, "importance_type", "split")
    if hasattr(type(booster), "booster_"):
        booster = booster.booster_
    values, names = booster.feature_importance(importance_type), booster.feature_name()
    order = [j for j in np.argsort(values, kind="stable") if values[j] > 0 or not ignore_zero]
    order = order[-max(max_num_features or 0, 0) :]
    if ax is None:
        ax = plt.subplots(figsize=figsize, dpi=dpi)[1]
    bars = ax.barh(range(len(order)), values[order], height=height, **kwargs)
    form = f".{precision}f" if importance_type == "gain" and precision is not None else ""
    ax.bar_label(bars, [format(values[j], form) for j in order], padding=2)
    ax.set_yticks(range(len(order)), [names[j] for j in order], parse_math=False)
    ax.set(xlim=xlim or (0, 1.1 * max(values.max(), 1e-300)), ylim=ylim or (-1, len(order)))
    ax.set(title=title, ylabel=ylabel)
    ax.set_xlabel((xlabel or "").replace("@importance_type@", importance_type))
    ax.grid(grid)
    return ax
