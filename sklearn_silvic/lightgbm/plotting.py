"""LightGBM's plots of importances and of metrics. Needs matplotlib."""

from typing import Any

import numpy as np

__all__ = ["plot_importance", "plot_metric"]


def _axes(ax: Any, figsize: tuple[float, float] | None, dpi: int | None) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=figsize, dpi=dpi)[1] if ax is None else ax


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
    if importance_type == "auto":
        importance_type = getattr(booster, "importance_type", "split")
    if hasattr(type(booster), "booster_"):
        booster = booster.booster_
    values, names = booster.feature_importance(importance_type), booster.feature_name()
    order = [j for j in np.argsort(values, kind="stable") if values[j] > 0 or not ignore_zero]
    order = order[-max(max_num_features or 0, 0) :]
    ax = _axes(ax, figsize, dpi)
    bars = ax.barh(range(len(order)), values[order], height=height, **kwargs)
    form = f".{precision}f" if importance_type == "gain" and precision is not None else ""
    ax.bar_label(bars, [format(values[j], form) for j in order], padding=2)
    ax.set_yticks(range(len(order)), [names[j] for j in order], parse_math=False)
    ax.set(xlim=xlim or (0, 1.1 * max(values.max(), 1e-300)), ylim=ylim or (-1, len(order)))
    ax.set(title=title, ylabel=ylabel)
    ax.set_xlabel((xlabel or "").replace("@importance_type@", importance_type))
    ax.grid(grid)
    return ax


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: list[str] | None = None,
    ax: Any = None,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: tuple[float, float] | None = None,
    dpi: int | None = None,
    grid: bool = True,
) -> Any:
    """Draw a metric on each set, from an estimator or the dict of `record_evaluation`."""
    history = booster if isinstance(booster, dict) else getattr(booster, "evals_result_", None)
    if history is None:
        raise TypeError("plot_metric takes a fitted estimator, or the dict of record_evaluation.")
    names = list(history if dataset_names is None else dataset_names)
    if not names:
        raise ValueError("There is no set of rows with recorded metrics.")
    metric = metric or list(history[names[0]])[-1]
    ax = _axes(ax, figsize, dpi)
    lines = [ax.plot(history[name][metric], label=name)[0] for name in names]
    for text in ax.legend(lines, names).get_texts():
        text.set_parse_math(False)
    ax.set(xlim=xlim, ylim=ylim, title=title, xlabel=xlabel)
    ax.set_ylabel((ylabel or "").replace("@metric@", metric), parse_math=False)
    ax.grid(grid)
    return ax
