"""Time `fit` beside the peers: python -m benchmarks.speed [--quick] [--workloads tall wide].

Libraries take turns, each fit in a fresh process, and the medians over the rounds are reported.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from benchmarks.measure import Fit, medians
from benchmarks.peers import PEERS
from benchmarks.report import Figures, draw_chart, print_table, print_times


def main() -> None:
    # Imported here to keep the data libraries out of the measuring processes.
    from benchmarks.workloads import EXTRA_WORKLOADS, WORKLOADS

    known = WORKLOADS | EXTRA_WORKLOADS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=known)
    parser.add_argument("--peers", nargs="+", choices=list(PEERS)[1:], default=list(PEERS)[1:])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="three workloads, a tenth of the rows")
    parser.add_argument("--chart", type=Path, help="where to save a picture")
    options = parser.parse_args()

    seconds: Figures = {}
    megabytes: Figures = {}
    losses: Figures = {}
    for name in options.workloads or (["tall", "small", "flights"] if options.quick else WORKLOADS):
        workload = known[name]
        # A search's workers choose their own instruction set.
        peers = [p for p in ["silvic", *options.peers] if not (workload.is_grid and "avx2" in p)]
        with TemporaryDirectory() as folder:
            path = Path(folder, "data")
            joblib.dump(workload.parts(0.1 if options.quick else 1), path)
            fits = [Fit(p, path, workload.leaves, options.threads, workload.is_grid) for p in peers]
            found = medians(fits, 1 if options.quick else options.rounds)
        for figures, values in zip(
            (seconds, megabytes, losses), zip(*found, strict=True), strict=True
        ):
            figures[name] = dict(zip(peers, values, strict=True))
        print(name, *(f"{peer} {own:.3g} s," for peer, own in seconds[name].items()), flush=True)
    print_times("seconds", seconds, with_mean=True)
    print_table("added peak, MB", megabytes, ".0f")
    print_table("held-out loss", losses, ".4g")
    if options.chart:
        draw_chart(seconds, options.chart)


if __name__ == "__main__":
    main()
