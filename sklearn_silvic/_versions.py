"""A description of this installation, for bug reports."""

import platform
from importlib.metadata import version

from sklearn_silvic import _core
from sklearn_silvic._fitting import metal_access
from sklearn_silvic._threads import count_threads

_PACKAGES = ("sklearn-silvic", "scikit-learn", "numpy", "scipy", "narwhals", "joblib")


def show_versions() -> None:
    """Print the versions, the instruction set, the default thread count and Metal's status."""
    metal = metal_access.status()
    verdict = "works" if metal.works else "failed" if metal.is_present else "not available"
    facts = {
        "platform": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in _PACKAGES},
        "instruction set": _core.active_isa(),
        "threads": count_threads(None),
        "metal": f"{verdict} ({metal.detail})",
    }
    for name, fact in facts.items():
        print(f"{name:>15}: {fact}")
