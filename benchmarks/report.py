"""The speed benchmark's results as tables and as a chart."""

import math
from pathlib import Path
from statistics import geometric_mean

# For each workload and library. A library that cannot run a workload has NaN or no entry.
Figures = dict[str, dict[str, float]]


def _speedups(row: dict[str, float]) -> dict[str, float]:
    """Return peers' times over ours."""
    times = {peer: own for peer, own in row.items() if "silvic" not in peer and not math.isnan(own)}
    fastest = min(times.values(), default=math.nan)
    ratios = {
        "LightGBM": times.get("lightgbm", math.nan) / row["silvic"],
        "the fastest peer": fastest / row["silvic"],
    }
    if "silvic-all-rows" in row:
        ratios["the same, with split_sample=1"] = fastest / row["silvic-all-rows"]
    return ratios


def print_table(title: str, figures: Figures, form: str) -> None:
    columns = list(dict.fromkeys(column for row in figures.values() for column in row))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|" + "--:|" * len(columns))
    for name, row in figures.items():
        values = [row.get(column, math.nan) for column in columns]
        cells = ["" if math.isnan(value) else format(value, form) for value in values]
        print(f"| {name} | {' | '.join(cells)} |")


def print_times(title: str, times: Figures, *, with_mean: bool = False) -> None:
    print_table(title, times, ".4g")
    ratios = {name: _speedups(row) for name, row in times.items()}
    if with_mean:
        rows = list(ratios.values())
        ratios["geometric mean"] = {
            key: geometric_mean(row[key] for row in rows) for key in rows[0]
        }
    print_table("their time over ours", ratios, ".1f")


def draw_chart(results: Figures, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7, 5), layout="constrained")
    rows = [_speedups(row) for row in results.values()]
    height = 0.85 / len(rows[0])
    for k, label in enumerate(rows[0]):
        ratios = [row[label] for row in rows]
        places = [i - 0.425 + (k + 0.5) * height for i in range(len(rows))]
        bars = ax.barh(places, [ratio - 1 for ratio in ratios], height, left=1, label=label)
        ax.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=2, size=8)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("{x:g}")
    ax.axvline(1, color="0.3", linewidth=0.8)
    ax.set_yticks(range(len(results)), list(results))
    ax.invert_yaxis()
    ax.set_xlabel("its time to fit, over Silvic's")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)
