"""Builds and steers the stand-in for Apple's and NVIDIA's libraries in tests/gpu/stand_in."""

import ctypes
import os
import shutil
import subprocess
from functools import cache

from support import kernels
from support.kernels import ROOT

SOURCES = ROOT / "tests" / "gpu" / "stand_in"
NVCC = shutil.which("nvcc") or shutil.which(f"{os.getenv('CUDA_HOME', '/usr/local/cuda')}/bin/nvcc")
_INCLUDES = [f"-I{folder}" for folder in (SOURCES, ROOT, ROOT / "native")]
# A sanitizer that was preloaded for the tests would only slow the compilers down.
_PLAIN = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def compile_cpp(*arguments):
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fPIC", *_INCLUDES, *arguments]
    subprocess.run(command, check=True, env=_PLAIN)


def compile_cuda(*arguments):
    """With the flags that the build has."""
    command = [NVCC, "--options-file", ROOT / "cuda" / "nvcc.flags", *_INCLUDES, *arguments]
    subprocess.run(command, check=True, env=_PLAIN)


def compile_metal_for_nvidia(folder, architecture="native"):
    text, library = folder / "metal_on_nvidia.cu", folder / "metal_on_nvidia.so"
    text.write_text(kernels.metal_for_nvcc())
    compile_cuda(f"-arch={architecture}", "-shared", "-Xcompiler=-fPIC", text, "-o", library)
    return str(library)


class StandIn:
    def __init__(self, folder):
        self._folder = folder
        self.path = str(folder / "stand_in.so")
        parts = [SOURCES / f"{name}.cpp" for name in ("objects", "objective_c", "metal", "cuda")]
        compile_cpp("-shared", *parts, "-o", self.path)
        compile_cpp("-O2", "-c", SOURCES / "emulator.cpp", "-o", folder / "emulator.o")
        self._library = ctypes.CDLL(self.path)
        self._library.list_violations.restype = ctypes.c_char_p
        self._compile = cache(self._compile)
        self.kernels = cache(self.kernels)

    def _compile(self, part, source):
        stem = self._folder / f"part_{self._compile.cache_info().misses}"
        text, watched = stem.with_suffix(".cpp"), stem.with_suffix(".o")
        text.write_text(kernels.for_emulator(part, source))
        flags = ["-O1", "-w", "-ffp-contract=off", "-fsanitize=thread"]
        compile_cpp(*flags, "-c", text, "-o", watched)
        return watched

    def kernels(self, device, changed_part=None, source=None):
        """Return the path of a library of emulated kernels: the shipped ones, but for that part."""
        objects = [
            self._compile(part, source if part == changed_part else kernels.shipped(part))
            for part in (["metal"] if device == "metal" else kernels.CUDA_PARTS)
        ]
        library = self._folder / f"kernels_{self.kernels.cache_info().misses}.so"
        compile_cpp("-shared", *objects, self._folder / "emulator.o", "-o", library)
        return str(library)

    def count(self, event):
        """How often a kernel was run, or a function that can fail was called."""
        return self._library.count_events(event.encode())

    def live_objects(self):
        return self._library.count_live_objects()

    def violations(self):
        return self._library.list_violations().decode().splitlines()

    def forget(self):
        self._library.forget()
