"""Lints the kernels as C++ for OpenCL, which has Metal's address spaces where C++ has none."""

import subprocess
import sys

import pytest
from support.stand_in import SOURCES

from sklearn_silvic import _core

LINT = [
    *(sys.executable, "-m", "ziglang", "clang", "-x", "clcpp", "-cl-std=clc++2021"),
    *("-target", "spir64", "-cl-no-stdinc", "-Xclang", "-cl-ext=-all,+__opencl_c_int64"),
    *("-fsyntax-only", "-Wall", "-Wconversion", "-Werror", "-Wno-unknown-attributes"),
    *("-D__METAL_VERSION__=230", f"-I{SOURCES}", "-"),
]


def complaints(source):
    result = subprocess.run(LINT, input=source, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


def test_the_kernels_pass():
    assert complaints(_core.METAL_SOURCE) == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("device const uint* words,", "const uint* words,"),
        ("device const uint* words,", "threadgroup const uint* words,"),
        ("add_row(device const Pass&", "add_row(constant Pass&"),
        ("uint n_before = 0;", "double n_before = 0;"),
        ("sides", "half"),
    ],
)
def test_mistakes_that_a_cpp_compiler_accepts_fail(old, new):
    assert "error" in complaints(_core.METAL_SOURCE.replace(old, new))
