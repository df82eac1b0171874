"""Two Dask workers of one thread, beside two threads in one process. Linux only.

lightgbm.dask listens on every interface, so it runs only where loopback is the only one:

    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.cluster'
"""

import argparse
import re
import time
from pathlib import Path
from statistics import median
from typing import Any

import dask.array as da
import numpy as np
import psutil
from distributed import Client

from benchmarks.peers import held_out_loss
from benchmarks.report import Figures, print_table
from sklearn_silvic import SilvicClassifier
from sklearn_silvic.dask import DaskSilvicClassifier
from sklearn_silvic.dask._channel import Channel


def spread(client: Client, values: Any) -> Any:
    """Eight partitions, which alternate between the workers."""
    workers = sorted(client.nthreads())
    return da.concatenate(
        [
            da.from_delayed(
                client.scatter(part, workers=[workers[i % 2]], hash=False), part.shape, part.dtype
            )
            for i, part in enumerate(np.array_split(values, 8))
        ]
    )


def memory_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def two_workers() -> Client:
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    client = Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=no_dashboard
    )
    # A first fit loads the libraries.
    few = np.arange(800)
    DaskSilvicClassifier(n_estimators=1).fit(spread(client, few[:, None]), spread(client, few % 2))
    return client


def added_peak(X: Any, y: Any) -> float:
    """Return the most that a fit adds to the peak memory of a new worker."""
    with two_workers() as client:
        data = spread(client, X), spread(client, y)
        client.run(lambda: Path("/proc/self/clear_refs").write_text("5"))
        before = client.run(memory_bytes, "VmRSS")
        DaskSilvicClassifier(n_estimators=2).fit(*data)
        return float(max(top - before[w] for w, top in client.run(memory_bytes, "VmHWM").items()))


def report_memory(X: Any, y: Any) -> None:
    table = {}
    for rows, columns in ((len(X) // 2, 28), (len(X), 28), (len(X), 14)):
        peak = added_peak(X[:rows, :columns].copy(), y[:rows])
        table[f"{rows // 2:,} x {columns}"] = {"MB added": peak / 1e6}
    print_table("held by a worker", table, ".0f")


def record_messages() -> None:
    """Make this worker note the size of each message that it contributes."""
    exchange, sizes = Channel.exchange, []

    def noting(link: Channel, own: Any, combine: Any) -> Any:
        sizes.append(own.nbytes)
        return exchange(link, own, combine)

    Channel.exchange, Channel.sizes = noting, sizes


def report_traffic(client: Client, data: tuple[Any, Any]) -> None:
    client.run(record_messages)

    def so_far() -> Any:
        return np.array(
            next(iter(client.run(lambda: (len(Channel.sizes), sum(Channel.sizes))).values()))
        )

    table = {}
    for leaves in (31, 255):
        marks = []
        model = DaskSilvicClassifier(n_estimators=11, num_leaves=leaves)
        model.fit(*data, callback=lambda *_, marks=marks: marks.append(so_far()))
        messages, size = (marks[-1] - marks[0]) / 10 / (leaves - 1)
        table[f"{leaves} leaves"] = {"exchanges a split": messages, "KB a split": size / 1e3}
    print_table("sent by a worker", table, ".2f")


def report_times(
    client: Client, parts: tuple[Any, ...], data: tuple[Any, Any], rounds: int
) -> None:
    _, X, y, X_test, y_test = parts
    fits = {
        "silvic, two workers": lambda: DaskSilvicClassifier().fit(*data).to_local(),
        "silvic, two threads": lambda: SilvicClassifier(n_jobs=2).fit(X, y),
    }
    if [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]:
        from lightgbm.dask import DaskLGBMClassifier

        fits["lightgbm.dask"] = lambda: DaskLGBMClassifier(verbose=-1).fit(*data).to_local()
    seconds: dict[str, list[float]] = {name: [] for name in fits}
    models = {}
    for _ in range(rounds):
        for name, fit in fits.items():
            start = time.perf_counter()
            models[name] = fit()
            seconds[name].append(time.perf_counter() - start)
            print(f"{name}: {seconds[name][-1]:.1f} s", flush=True)
    table: Figures = {
        name: {
            "seconds": median(seconds[name]),
            "held-out loss": held_out_loss(model, X_test, y_test),
        }
        for name, model in models.items()
    }
    print_table("fit", table, ".4g")
    texts = {
        m.model_to_string().partition("end of trees")[0]
        for name, m in models.items()
        if "silvic" in name
    }
    print("\nThe same trees from workers and threads:", len(texts) == 1)


def main() -> None:
    # Imported here to keep the data libraries out of the workers.
    from benchmarks.workloads import Workload, dense

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    parts = Workload(dense(options.rows, 28, 2)).parts(1)
    report_memory(parts[1], parts[2])
    with two_workers() as client:
        data = spread(client, parts[1]), spread(client, parts[2])
        report_times(client, parts, data, options.rounds)
        report_traffic(client, data)


if __name__ == "__main__":
    main()
