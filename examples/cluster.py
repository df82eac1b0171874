"""Fit on two worker processes, and check that one process gives the same model."""

import dask.array as da
from distributed import Client

from sklearn_silvic import SilvicClassifier
from sklearn_silvic.dask import DaskSilvicClassifier


def main(n_rows: int = 200_000) -> bool:
    X = da.random.default_rng(0).normal(size=(n_rows, 10), chunks=(n_rows // 4, 10))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0

    model = DaskSilvicClassifier(n_estimators=20).fit(X, y)
    print("accuracy:", (model.predict(X) == y).mean().compute())

    local = SilvicClassifier(n_estimators=20).fit(X.compute(), y.compute())
    same = model.model_to_string() == local.model_to_string()
    print("same model as in one process:", same)
    return same


if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"):
        main()
