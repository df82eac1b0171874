"""Time small predictions from frames and dicts beside LightGBM's: python -m benchmarks.serving."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.peers import PEERS
from benchmarks.prediction import THREADS, median_seconds
from benchmarks.report import print_times


def _mixed_table(n_rows: int) -> tuple[pd.DataFrame, Any]:
    """Six numerical columns, and eight of 2 to 256 levels."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("x")
    signal = X.sum(axis=1).to_numpy(copy=True)
    for j in range(1, 9):
        codes = rng.integers(2**j, size=n_rows)
        X[f"c{j}"] = pd.Categorical.from_codes(codes, [f"level {k}" for k in range(2**j)])
        signal += rng.normal(size=2**j)[codes]
    return X, signal > 0


def _fit_both(X: Any, y: Any) -> dict[str, Any]:
    return {name: PEERS[name](True, 31, THREADS).fit(X, y) for name in ("silvic", "lightgbm")}


def main() -> None:
    X, y = _mixed_table(20_000)
    row = X[:1]
    calls = {name: partial(own.predict_proba, row) for name, own in _fit_both(X, y).items()}
    # LightGBM takes no dict, so its row of a frame stands for both.
    calls["dict"] = partial(calls["silvic"].func, row.iloc[0].to_dict() | {"c1": None, "c8": "new"})
    found = median_seconds(calls, repeats=200)
    results = {
        "one row of a frame": {"silvic": found["silvic"], "lightgbm": found["lightgbm"]},
        "one dict": {"silvic": found["dict"], "lightgbm": found["lightgbm"]},
    }
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(X)), unit="h")
    dated = PEERS["silvic"](True, 31, THREADS).fit(X.assign(at=dates.astype(str)), y)
    call = partial(dated.predict_proba, row.iloc[0].to_dict() | {"at": "2024-03-31T14:30"})
    seconds = median_seconds({"silvic": call}, repeats=200)
    results["one dict, with a date as text too"] = results["one dict"] | seconds
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 20_000))).add_prefix("x")
    models = _fit_both(wide, wide.x0 > 0)
    results["100 rows of 20,000 columns"] = median_seconds(
        {name: partial(own.predict_proba, wide) for name, own in models.items()}
    )
    print_times("ms", {name: {p: 1e3 * s for p, s in row.items()} for name, row in results.items()})


if __name__ == "__main__":
    main()
