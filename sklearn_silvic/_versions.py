"""A description of this installation, for bug reports."""

import platform
from importlib.metadata import version

from sklearn_silvic import _core
from sklearn_silvic._fitting import gpu_access
from sklearn_silvic._threads import count_threads

_PACKAGES = ("sklearn-silvic", "scikit-learn", "numpy", "scipy", "narwhals", "joblib")


def _describe(device: str) -> str:
    status = gpu_access.status(device)
    verdict = "works" if status.works else "failed" if status.is_present else "not available"
    return f"{verdict} ({status.detail})"


def show_versions() -> None:
    """Print the versions, the instruction set, the default thread count and the GPUs' status."""
    kernels = f"built in, by CUDA {_core.CUDA_VERSION}" if _core.CUDA_VERSION else "not built in"
    facts = {
        "platform": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in _PACKAGES},
        "instruction set": _core.active_isa(),
        "threads": count_threads(None),
        "metal": _describe("metal"),
        "cuda kernels": kernels,
        "cuda": _describe("cuda"),
    }
    for name, fact in facts.items():
        print(f"{name:>15}: {fact}")
