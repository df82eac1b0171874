"""Raw tables, beside LightGBM with prepared columns: python -m benchmarks.raw_tables.

LightGBM gets the columns of skrub's TableVectorizer, or calendar and word columns made by hand.
Times are of the whole fit, with that preparation.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from statistics import fmean, geometric_mean, median
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from skrub import TableVectorizer

import sklearn_silvic as silvic
from benchmarks.peers import held_out_loss
from benchmarks.raw_data import RAW_TABLES, RawTable
from benchmarks.report import Figures, print_table

THREADS = 2


def _calendar(column: Any) -> Any:
    moments = pd.to_datetime(column, format="ISO8601", utc=True).dt
    seconds = moments.as_unit("s").astype("int64")
    hour = moments.hour + moments.minute / 60
    parts = hour, moments.day_of_week, moments.day, moments.month, moments.day_of_year
    return np.column_stack([seconds, *parts])


def _by_hand(table: RawTable) -> tuple[Any, list[int]]:
    """Return the transformer, and its categorical columns. Texts are among those too."""
    X, dates = table.X, table.dates.split()
    levels = [name for name in X.select_dtypes(exclude="number") if name not in dates]
    words = make_pipeline(
        FunctionTransformer(pd.Series.fillna, kw_args={"value": ""}),
        CountVectorizer(binary=True, max_features=1000, dtype=np.float64),
    )
    transformer = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), levels),
        *((FunctionTransformer(_calendar), name) for name in dates),
        *((words, name) for name in table.texts.split()),
        remainder="passthrough",
    )
    return transformer, list(range(len(levels)))


def _fits(table: RawTable) -> dict[str, Callable[[Any, Any], Any]]:
    task = "Classifier" if table.is_classification else "Regressor"
    plain, auto = (getattr(silvic, f"Silvic{own}{task}") for own in ("", "Auto"))
    peer = (LGBMClassifier if table.is_classification else LGBMRegressor)(
        n_jobs=THREADS, verbose=-1
    )
    transformer, levels = _by_hand(table)
    search = {"n_jobs": THREADS, "cv": table.validation()}
    return {
        "skrub": make_pipeline(TableVectorizer(), peer).fit,
        "by hand": lambda X, y: make_pipeline(transformer, peer).fit(
            X, y, **{f"lgbm{task.lower()}__categorical_feature": levels}
        ),
        "underived": plain(n_jobs=THREADS, derive_features=False).fit,
        "plain": plain(n_jobs=THREADS).fit,
        "normal": auto(**search).fit,
        "high": auto(effort="high", **search).fit,
    }


def _compare(table: RawTable, n_splits: int) -> dict[str, float]:
    """Return losses and times over those of the peer with the lower loss."""
    fits = _fits(table)
    losses: dict[str, list[float]] = {name: [] for name in fits}
    times: dict[str, list[float]] = {name: [] for name in fits}
    for X, X_test, y, y_test in table.splits(n_splits):
        for name, fit in fits.items():
            time.sleep(0.05)  # lets the last library's threads stop spinning
            start = time.perf_counter()
            model = fit(X, y)
            times[name].append(time.perf_counter() - start)
            losses[name].append(held_out_loss(model, X_test, y_test))
    best = min(("skrub", "by hand"), key=lambda name: fmean(losses[name]))
    return (
        {f"loss, {name}": fmean(own) / fmean(losses[best]) for name, own in losses.items()}
        | {f"time, {name}": median(own) / median(times[best]) for name, own in times.items()}
        | {"peer, s": median(times[best])}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=RAW_TABLES, default=list(RAW_TABLES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows: Figures = {}
    for name in options.tables:
        rows[name] = _compare(RAW_TABLES[name](), options.splits)
        print(name, *(f"{own:.3f}" for own in rows[name].values()), file=sys.stderr)
    columns = rows[options.tables[0]]
    means = {key: geometric_mean(row[key] for row in rows.values()) for key in columns}
    print_table("table", rows | {"geometric mean": means}, ".3f")


if __name__ == "__main__":
    main()
