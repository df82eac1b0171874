"""What `extra_trees` and `path_smooth` do to held-out loss: python -m benchmarks.smoothing."""

from statistics import fmean, geometric_mean
from typing import Any

from benchmarks.peers import held_out_loss
from benchmarks.real_data import REAL_DATA, Problem
from benchmarks.report import Figures, print_table
from sklearn_silvic import SilvicClassifier, SilvicRegressor

VARIANTS: dict[str, dict[str, Any]] = {
    "extra_trees": {"extra_trees": True},
    "path_smooth=10": {"path_smooth": 10},
    "path_smooth=100": {"path_smooth": 100},
    "both, at 10": {"extra_trees": True, "path_smooth": 10},
}
BUDGETS: dict[str, dict[str, Any]] = {
    "100 trees": {},
    "early stopping": {"early_stopping": True, "n_estimators": 1000, "n_iter_no_change": 30},
}


def mean_loss(problem: Problem, settings: dict[str, Any]) -> float:
    model = (SilvicClassifier if problem.is_classification else SilvicRegressor)(**settings)
    splits = problem.splits(5 if len(problem.y) < 50_000 else 1)
    return fmean(held_out_loss(model.fit(X, y), X_test, y_test) for X, X_test, y, y_test in splits)


def main() -> None:
    problems = sorted(
        ((name, load()) for name, load in REAL_DATA.items()), key=lambda p: len(p[1].y)
    )
    for title, budget in BUDGETS.items():
        table: Figures = {}
        for name, problem in problems:
            plain = mean_loss(problem, budget)
            table[f"{name}, {len(problem.y):,} rows"] = {
                variant: mean_loss(problem, budget | own) / plain
                for variant, own in VARIANTS.items()
            }
        table["geometric mean"] = {
            v: geometric_mean(row[v] for row in table.values()) for v in VARIANTS
        }
        print_table(title, table, ".3f")


if __name__ == "__main__":
    main()
