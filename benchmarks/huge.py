"""A fit on more than 2**31 cells: python -m benchmarks.huge. Needs about 10 GB of memory.

The signal is in the last column and the last rows, where a 32-bit index would have wrapped.
"""

import time

import numpy as np

from sklearn_silvic import SilvicRegressor

N_ROWS, N_COLUMNS = 36_000_000, 64


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.integers(200, size=(N_ROWS, N_COLUMNS), dtype=np.uint8)
    X[-1_000_000:, 0] = 255
    y = (X[:, -1] >= 100) + 5.0 * (X[:, 0] == 255)
    start = time.perf_counter()
    model = SilvicRegressor(n_estimators=1, learning_rate=1, num_leaves=4).fit(X, y)
    print(f"{X.size:,} cells fitted in {time.perf_counter() - start:.0f} s")
    error = abs(model.predict(X) - y).max()
    counts = model.trees_to_dataframe().query("split_gain.isna()")["count"]
    are_exact = sorted(counts) == sorted(np.unique(y, return_counts=True)[1])
    print(f"Largest error: {error:.1e}. Every leaf has exactly its rows: {are_exact}")


if __name__ == "__main__":
    main()
