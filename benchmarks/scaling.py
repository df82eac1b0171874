"""How `fit` responds to more data, threads and options: python -m benchmarks.scaling."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from benchmarks.measure import Fit, medians
from benchmarks.report import print_table


def main() -> None:
    # Imported here to keep the data libraries out of the measuring processes.
    from benchmarks.workloads import Workload, dense

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds

    with TemporaryDirectory() as folder:

        def fit_on(n_rows: int, n_columns: int) -> Fit:
            path = Path(folder, f"{n_rows}x{n_columns}")
            joblib.dump(Workload(dense(n_rows, n_columns, 2)).parts(1), path)
            return Fit("silvic", path)

        tall = fit_on(1_000_000, 28)
        fits = {
            "tall": tall,
            "short": fit_on(100_000, 28),
            "wide": fit_on(100_000, 500),
            "narrow": fit_on(100_000, 50),
            "one thread": replace(tall, threads=1),
            "extra": replace(tall, params={"extra_trees": True}),
            "smooth": replace(tall, params={"path_smooth": 10}),
        }
        found = dict(zip(fits, medians(list(fits.values()), rounds), strict=True))
    pairs = {
        "1,000,000 rows over 100,000": ("tall", "short"),
        "500 columns over 50": ("wide", "narrow"),
        "one thread over two": ("one thread", "tall"),
        "`extra_trees=True` over the default": ("extra", "tall"),
        "`path_smooth=10` over the default": ("smooth", "tall"),
    }
    ratios = {
        name: {"time": found[a][0] / found[b][0], "added peak memory": found[a][1] / found[b][1]}
        for name, (a, b) in pairs.items()
    }
    print_table("ratio", ratios, ".2f")


if __name__ == "__main__":
    main()
