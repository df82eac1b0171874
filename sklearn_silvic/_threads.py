"""How many threads `n_jobs` stands for."""

import os
from functools import cache
from numbers import Integral
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from sklearn_silvic import _core

# Read once, as OpenMP does. A local Dask cluster later sets it to 1 for its workers.
_OMP_NUM_THREADS = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()


@cache
def _cores(physical: bool, process_id: int) -> int:
    """Count cores within the affinity mask and the container's quota, once for each process."""
    return int(cpu_count(only_physical_cores=physical))


@cache
def _openmp_runtimes() -> list[Any]:
    """Find where threadpoolctl records its limits: scikit-learn has loaded an OpenMP runtime."""
    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


def count_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        limits = [_cores(True, os.getpid())]
        limits += [runtime.num_threads for runtime in _openmp_runtimes()]
        if _OMP_NUM_THREADS.isdecimal():
            limits.append(int(_OMP_NUM_THREADS))
        return min(limit for limit in limits if limit)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a nonzero integer, not {n_jobs!r}.")
    if n_jobs < 0:
        return max(_cores(False, os.getpid()) + 1 + int(n_jobs), 1)
    return min(int(n_jobs), _core.MAX_THREADS)
