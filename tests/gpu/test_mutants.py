"""The checks can fail: each deliberate mistake is caught, and by the check named here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.data import numerical
from support.kernels import shipped

from sklearn_silvic import SilvicRegressor, _core

BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
SYNC = "__syncthreads();"
ADD = "atomic_fetch_add_explicit(low, uint(value), memory_order_relaxed);"
CARRY = "(before + uint(value) < before ? 1U : 0U)"
TOTALS = "does not add up to its node's totals"
BOUNDS = "outside its buffers"
COUNT = "lost count of"
OTHER = "disagree in the self-test"

# The text, which of its occurrences, its replacement, and what notices.
METAL = {
    "no barrier after clearing": (BARRIER, 0, "", TOTALS),
    "no barrier after adding": (BARRIER, 1, "", TOTALS),
    "no barrier before the tally": (BARRIER, 2, "", f"{BOUNDS}|{COUNT}"),
    "no barrier after the tally": (BARRIER, 3, "", f"{BOUNDS}|{COUNT}"),
    "no barrier after reserving": (BARRIER, 4, "", f"{BOUNDS}|{TOTALS}"),
    "barrier in a branch": (BARRIER, 0, f"if (lane > 0) {BARRIER}", "reached a barrier"),
    "plain add": (ADD, 0, "low->value; low->value = before + uint(value);", TOTALS),
    "no carry": (CARRY, 0, "0U", TOTALS),
    "wrong buffer": ("gradients [[buffer(6)]]", 0, "gradients [[buffer(2)]]", BOUNDS),
    "unbound buffer": ("sums [[buffer(7)]]", 0, "sums [[buffer(16)]]", BOUNDS),
    "wrong bins": (
        "(word >> (8 * k)) & 0xFFU",
        0,
        "(word >> (8 * k)) & 0xFEU",
        f"{OTHER}|{TOTALS}",
    ),
}
CUDA = {
    "no barrier after clearing": ("histograms.cuh", SYNC, 4, "", TOTALS),
    "no barrier after adding": ("histograms.cuh", SYNC, 5, "", TOTALS),
    "no barrier after reserving": ("histograms.cuh", SYNC, 3, "", f"{BOUNDS}|{TOTALS}|{OTHER}"),
    "plain add": (
        "histograms.cuh",
        "atomicAdd(low, own);",
        0,
        "*low; *low = before + own;",
        TOTALS,
    ),
    "no barrier before the tally": ("rows.cuh", SYNC, 0, "", f"{COUNT}|{TOTALS}"),
    "no carry in a leaf": ("rows.cuh", "before + own < before ? 1 : 0", 0, "0", OTHER),
    "wrong way": ("rows.cuh", "bin] != 0 ?", 0, "bin] == 0 ?", "leaves .* do not add up"),
    "worse split": ("search.cuh", "cuts[a].gain > cuts[b].gain", 0, "a > b", OTHER),
    "wrong loss": ("losses.cuh", "sums[0] + own[0]", 0, "own[0]", OTHER),
    "no weights": ("losses.cuh", "own.hessian * weight", 0, "own.hessian", OTHER),
}
MUTANTS = {("metal", name): ("metal", *rest) for name, rest in METAL.items()}
MUTANTS |= {("cuda", name): mutant for name, mutant in CUDA.items()}


def mutate(source, old, occurrence, new):
    parts = source.split(old)
    assert len(parts) > occurrence + 1
    return old.join(parts[: occurrence + 1]) + new + old.join(parts[occurrence + 1 :])


@pytest.mark.parametrize(("device", "name"), MUTANTS)
def test_a_wrong_kernel_fails_the_self_test(stand_in, options, configure, device, name):
    part, *change, symptom = MUTANTS[device, name]
    configure(kernels=stand_in.kernels(device, part, mutate(shipped(part), *change)))
    with pytest.raises(_core.DeviceError, match=symptom):
        _core.gpu_self_test(options)


@pytest.mark.parametrize("device", ["cuda"])
def test_rows_lost_beyond_the_self_tests_size_stop_a_fit(stand_in, configure):
    old = "if (!is_in(job.bag, job.ids, row)) return;"
    source = mutate(shipped("rows.cuh"), old, 0, f"if (row > 8990) return; {old}")
    configure(kernels=stand_in.kernels("cuda", "rows.cuh", source))
    for settings in ({}, {"split_sample": 0.3}, {"split_sample": 0.3, "subsample": 0.8}):
        with pytest.raises(RuntimeError, match=r"leaves .* do not add up"):
            SilvicRegressor(n_estimators=1, device="cuda", **settings).fit(*numerical(9000, 3))


@pytest.mark.parametrize("device", ["metal"])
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
options = _core.GpuOptions("metal", {stand_in.path!r})
with contextlib.suppress(_core.DeviceError):
    _core.gpu_self_test(options)
violations = ctypes.CDLL(options.stand_in).list_violations
violations.restype = ctypes.c_char_p
print(violations().decode())
"""
    command = [sys.executable, "-S", "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ, text=True)
    assert "unrecognized selector setBuffer:offset:atIndez:" in output
