"""Scripts that were written for LightGBM, and a way to run one under either library.

Each prints a line of JSON with the library, its seconds and a held-out loss.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
# `make integrations` puts mlforecast there.
_PATHS = {"forecast": [HERE.parents[1] / ".venv" / "mlforecast"]}


def report(work: Callable[[], float]) -> None:
    start = time.perf_counter()
    loss = float(work())
    seconds, library = time.perf_counter() - start, sys.modules["lightgbm"].__name__
    print(json.dumps({"library": library, "seconds": seconds, "loss": loss}))


def run(script: str, *, with_silvic: bool) -> dict[str, Any]:
    launcher = ["-m", "sklearn_silvic.lightgbm"] if with_silvic else []
    paths = os.pathsep.join(map(str, [*_PATHS.get(script, []), HERE.parents[1]]))
    command = [sys.executable, *launcher, str(HERE / f"{script}.py")]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}, text=True)
    return dict(json.loads(output.splitlines()[-1]))
