"""The checks can fail: each deliberate mistake is caught, and by the check named here."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.data import numerical

from sklearn_silvic import SilvicRegressor, _core

BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
ADD = "atomic_fetch_add_explicit(&cells[cell], packed_value, memory_order_relaxed);"
TOTALS = "does not add up to its node's totals"
BOUNDS = "outside its buffers"
COUNT = "lost count of its rows"

# The text, which of its occurrences, its replacement, and what notices.
MUTANTS = {
    "no barrier after clearing": (BARRIER, 0, "", TOTALS),
    "no barrier after adding": (BARRIER, 1, "", TOTALS),
    "no barrier before the tally": (BARRIER, 2, "", f"{BOUNDS}|{COUNT}"),
    "no barrier after the tally": (BARRIER, 3, "", f"{BOUNDS}|{COUNT}"),
    "no barrier after reserving": (BARRIER, 4, "", f"{BOUNDS}|{TOTALS}"),
    "barrier in a branch": (BARRIER, 0, f"if (lane > 0) {BARRIER}", "reached a barrier"),
    "plain add": (ADD, 0, "cells[cell].value = cells[cell].value + packed_value;", TOTALS),
    "too many rows": ("(1U << kCountBits) - 1", 0, "(2U << kCountBits) - 1", TOTALS),
    "wrong buffer": ("gradients [[buffer(4)]]", 0, "gradients [[buffer(2)]]", BOUNDS),
    "unbound buffer": ("partials [[buffer(5)]]", 0, "partials [[buffer(6)]]", BOUNDS),
}


def mutate(old, occurrence, new):
    parts = _core.METAL_SOURCE.split(old)
    assert len(parts) > occurrence + 1
    return old.join(parts[: occurrence + 1]) + new + old.join(parts[occurrence + 1 :])


@pytest.mark.parametrize("name", MUTANTS)
def test_a_wrong_kernel_fails_both_the_self_test_and_a_fit(stand_in, options, configure, name):
    *change, symptom = MUTANTS[name]
    configure(kernels=stand_in.compile_kernels(name, mutate(*change)))
    with pytest.raises(_core.DeviceError):
        _core.metal_self_test(options)
    X, y = numerical(17_000, 3)
    X[:, 1] = np.arange(len(X)) > 16_500
    with pytest.raises(RuntimeError, match=symptom):
        SilvicRegressor(n_estimators=1, num_leaves=4, device="metal").fit(X, y)


def test_wrong_bins_with_right_totals_fail_the_self_test(stand_in, options, configure):
    source = mutate("(word >> (8 * k)) & 0xFFU", 0, "(word >> (8 * k)) & 0xFEU")
    configure(kernels=stand_in.compile_kernels("even bins", source))
    with pytest.raises(_core.DeviceError, match="disagree in the self-test"):
        _core.metal_self_test(options)


def test_a_misspelled_selector_is_refused_by_the_runtime(stand_in, tmp_path):
    core = Path(_core.__file__)
    misspelled = core.read_bytes().replace(
        b"setBuffer:offset:atIndex:", b"setBuffer:offset:atIndez:"
    )
    (tmp_path / core.name).write_bytes(misspelled)
    if sys.platform == "darwin":
        subprocess.run(["codesign", "--force", "--sign", "-", tmp_path / core.name], check=True)
    script = f"""
import contextlib, ctypes, _core
options = _core.MetalOptions()
options.stand_in = {stand_in.path!r}
with contextlib.suppress(_core.DeviceError):
    _core.metal_self_test(options)
violations = ctypes.CDLL(options.stand_in).list_violations
violations.restype = ctypes.c_char_p
print(violations().decode())
"""
    command = [sys.executable, "-S", "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ, text=True)
    assert "unrecognized selector setBuffer:offset:atIndez:" in output
