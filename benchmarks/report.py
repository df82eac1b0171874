"""The speed benchmark's results as tables and as a chart."""

import math
from pathlib import Path
from statistics import geometric_mean

# For each workload and library: seconds, megabytes and held-out loss. NaN where it cannot run.
Results = dict[str, dict[str, list[float]]]


def _speedups(row: dict[str, list[float]]) -> tuple[float, float]:
    """Return LightGBM's time and the fastest peer's, over ours."""
    times = {p: own[0] for p, own in row.items() if "silvic" not in p and not math.isnan(own[0])}
    ours = row["silvic"][0]
    return times.get("lightgbm", math.nan) / ours, min(times.values(), default=math.nan) / ours


def print_tables(results: Results) -> None:
    peers = list(dict.fromkeys(peer for row in results.values() for peer in row))
    for index, (title, form) in enumerate([("seconds", ".3g"), ("MB", ".0f"), ("loss", ".4g")]):
        ratios = ["x LightGBM", "x fastest peer"] if index == 0 else []
        print(f"\n| {title} | {' | '.join(peers + ratios)} |")
        print("|---|" + "--:|" * len(peers + ratios))
        for name, row in results.items():
            cells = [format(row[peer][index], form) if peer in row else "" for peer in peers]
            cells += [f"{ratio:.1f}" for ratio in _speedups(row) if ratios]
            print(f"| {name} | {' | '.join(cells)} |".replace("nan", ""))
        if ratios:
            means = map(geometric_mean, zip(*map(_speedups, results.values()), strict=True))
            print("| geometric mean |" + " |" * len(peers) + " {:.1f} | {:.1f} |".format(*means))


def draw_chart(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    by_rival = zip(*map(_speedups, results.values()), strict=True)
    for shift, label, ratios in zip(
        (-0.2, 0.2), ("LightGBM", "the fastest peer"), by_rival, strict=True
    ):
        places = [i + shift for i in range(len(ratios))]
        ax.bar_label(ax.barh(places, ratios, 0.4, label=label), fmt="%.1f", padding=2, size=8)
    ax.axvline(1, color="0.3", linewidth=0.8)
    ax.set_yticks(range(len(results)), list(results))
    ax.invert_yaxis()
    ax.set_xlabel("its time to fit, over Silvic's")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=90)
