"""Makes `import lightgbm` give this package."""

import sys
from multiprocessing import active_children
from pathlib import Path

from joblib.externals.loky import get_reusable_executor

_MODULES = ("basic", "callback", "engine", "plotting", "sklearn")
# It holds a lightgbm.py. Worker processes start with their parent's sys.path, and find that first.
_FOLDER = str(Path(__file__).with_name("_path"))


def take_names() -> None:
    sys.modules["lightgbm"] = sys.modules[__package__]
    sys.modules.update({f"lightgbm.{own}": sys.modules[f"{__package__}.{own}"] for own in _MODULES})


def install() -> None:
    """Make `import lightgbm` give this module, in this process and in joblib's workers.

    Call it before anything imports LightGBM. It raises RuntimeError if that is too late.
    """
    if (present := sys.modules.get("lightgbm")) is sys.modules[__package__]:
        return
    if present is not None:
        raise RuntimeError(
            "LightGBM is already imported. Call install() before the first import of anything that "
            "uses it, or run: python -m sklearn_silvic.lightgbm script.py"
        )
    take_names()
    sys.path.insert(0, _FOLDER)
    if any(child.name.startswith("LokyProcess") for child in active_children()):
        get_reusable_executor().shutdown()  # joblib would reuse those workers
