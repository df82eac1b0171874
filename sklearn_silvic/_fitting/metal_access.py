"""Whether this process can use Metal."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from sklearn_silvic import _core

# Tests change these.
OPTIONS = _core.MetalOptions()

_TIMEOUT_SECONDS = 60
_IMPORTING_PROCESS = os.getpid()
_users: set[int] = set()  # this process and its ancestors, if they have opened Metal

# Loads the core by its path, since importing the package would take a second or more.
_SELF_TEST = """
import importlib.util, json, sys
spec = importlib.util.spec_from_file_location("_core", sys.argv[1])
core = importlib.util.module_from_spec(spec)
spec.loader.exec_module(core)
options = core.MetalOptions()
options.stand_in = sys.argv[2]
try:
    status = True, True, core.metal_self_test(options)
except core.DeviceError as error:
    status = not isinstance(error, core.NoDeviceError), False, str(error)
print("\\n" + json.dumps(status))
"""


@dataclass(frozen=True)
class Status:
    is_present: bool
    works: bool
    detail: str  # the GPU's name, or why it is not used


def status() -> Status:
    """Try the GPU in another process, where a fault in the driver or in our host can't crash us."""
    if sys.platform != "darwin" and not OPTIONS.stand_in:
        return Status(False, False, "this system has no Metal")
    if os.getpid() != _IMPORTING_PROCESS:
        return Status(False, False, "Metal is not safe in a forked process")
    # A frozen application would start itself instead of an interpreter.
    if getattr(sys, "frozen", False) or not sys.executable:
        return Status(False, False, "there is no Python executable to run the self-test")
    return _test_elsewhere(_core.__file__, OPTIONS.stand_in)


@cache
def _test_elsewhere(core: str, stand_in: str) -> Status:
    command = [sys.executable, "-S", "-P", "-c", _SELF_TEST, core, stand_in]
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Status(True, False, f"the self-test did not finish ({type(error).__name__})")
    if result.returncode != 0:
        output = result.stderr.decode(errors="replace").strip()[-300:]
        return Status(True, False, f"the self-test crashed ({result.returncode}). {output}".strip())
    return Status(*json.loads(result.stdout.splitlines()[-1]))


@cache
def _test_here(stand_in: str) -> None:
    _core.metal_self_test(OPTIONS)


def options(*, self_test: bool) -> _core.MetalOptions:
    """Return what the core needs to open the GPU in this process, or raise DeviceError."""
    if _users - {os.getpid()}:
        raise _core.DeviceError(
            "Metal does not work in a process forked from one that used it. Start workers with "
            'the "spawn" or "loky" method'
        )
    _users.add(os.getpid())
    if self_test:
        _test_here(OPTIONS.stand_in)
    return OPTIONS
