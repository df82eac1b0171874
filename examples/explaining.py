"""See what a model has learned. Writes three pictures into the folder given, or the current one."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes

from sklearn_silvic import SilvicRegressor
from sklearn_silvic.plotting import plot_importance, plot_training_curve, plot_tree


def main(folder: Path) -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X["age"] = pd.cut(X["age"], [0, 40, 60, 120], labels=["to 40", "41 to 60", "over 60"])
    model = SilvicRegressor(num_leaves=8, early_stopping=True, validation_fraction=0.25).fit(X, y)

    contributions = model.predict_contributions(X[:1])[0]
    print(pd.Series(contributions, [*X.columns, "mean"]).round(1))
    for plot in (plot_importance, plot_training_curve, plot_tree):
        name = plot.__name__.removeprefix("plot_")
        plot(model).figure.savefig(folder / f"{name}.png", dpi=80)


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
