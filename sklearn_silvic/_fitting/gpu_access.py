"""Whether this process can use a GPU, through Metal or through CUDA."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from sklearn_silvic import _core

# Tests change these.
OPTIONS = {device: _core.GpuOptions(device) for device in ("metal", "cuda")}

_TIMEOUT_SECONDS = 60
_PYTHON = re.compile(r"python[\d.]*[dtw]?(\.exe)?", re.IGNORECASE)
# Which device was opened in which process: this one or one of its ancestors.
_users: set[tuple[str, int]] = set()

# Loads the core by its path, since importing the package would take a second or more.
_SELF_TEST = """
import importlib.util, json, sys
spec = importlib.util.spec_from_file_location("_core", sys.argv[1])
core = importlib.util.module_from_spec(spec)
spec.loader.exec_module(core)
try:
    status = True, True, *core.gpu_self_test(core.GpuOptions(*sys.argv[2:]))
except core.DeviceError as error:
    status = not isinstance(error, core.NoDeviceError), False, str(error)
print("\\n" + json.dumps(status))
"""


@dataclass(frozen=True)
class Status:
    is_present: bool
    works: bool
    detail: str  # the GPU's name, or why it is not used
    shares_memory: bool = False  # with the CPU


def _fork_problem(device: str) -> str | None:
    # Objective-C may abort in any forked process, whether or not its parent has used Metal.
    is_unsafe = device == "metal" and _core.is_forked_on_macos(OPTIONS[device].stand_in)
    if is_unsafe or any(used == device and user != os.getpid() for used, user in _users):
        return 'the GPU is not safe in this forked process. Start workers with "spawn" or "loky"'
    return None


def status(device: str) -> Status:
    """Try the GPU in another process, where a fault in the driver or in our host can't crash us."""
    stand_in = OPTIONS[device].stand_in
    if device == "metal" and sys.platform != "darwin" and not stand_in:
        return Status(False, False, "this system has no Metal")
    if problem := _fork_problem(device):
        return Status(False, False, problem)
    # A program that embeds Python would start itself instead of an interpreter.
    is_python = _PYTHON.fullmatch(os.path.basename(sys.executable or ""))
    if not is_python or getattr(sys, "frozen", False):
        return Status(False, False, "there is no Python executable to run the self-test")
    return _test_elsewhere(_core.__file__, device, stand_in)


@cache
def _test_elsewhere(core: str, device: str, stand_in: str) -> Status:
    command = [sys.executable, "-S", "-P", "-c", _SELF_TEST, core, device, stand_in]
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
def _test_here(device: str, stand_in: str) -> None:
    _core.gpu_self_test(OPTIONS[device])


def options(device: str, *, self_test: bool) -> _core.GpuOptions:
    """Return what the core needs to open the GPU in this process, or raise DeviceError."""
    if problem := _fork_problem(device):
        raise _core.DeviceError(problem)
    _users.add((device, os.getpid()))
    if self_test:
        _test_here(device, OPTIONS[device].stand_in)
    return OPTIONS[device]
