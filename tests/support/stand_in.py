"""Builds and steers the stand-in for Apple's libraries in tests/metal/stand_in."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

from sklearn_silvic import _core

SOURCES = Path(__file__).parents[1] / "metal" / "stand_in"
_COMPILER = [os.environ.get("CXX", "c++"), "-std=c++20", "-fPIC", f"-I{SOURCES}"]


def _compile(*arguments):
    subprocess.run([*_COMPILER, *arguments], check=True)


def _argument(parameter):
    """Bind a kernel's parameter as its attribute says, since a C++ compiler ignores that."""
    kind, attribute, index = re.fullmatch(r"(.+) \w+ \[\[(\w+)\(?(\d*)\)?\]\]", parameter).groups()
    if not index:
        return f"thread.{attribute}"
    memory = {"buffer": f"buffer[{index}].data", "threadgroup": "threadgroup_memory"}[attribute]
    return f"*({kind[:-1]}*)thread.{memory}" if kind.endswith("&") else f"({kind})thread.{memory}"


def kernels_as_cpp(source):
    lines = ['#include "dispatch.hpp"', "#define __METAL_VERSION__ 230", source]
    for name, parameters in re.findall(r"kernel void (\w+)\((.+?\]\])\) {", source, re.DOTALL):
        arguments = ", ".join(_argument(parameter.strip()) for parameter in parameters.split(","))
        lines += [
            # Only the kernel's own accesses are watched.
            'extern "C" __attribute__((no_sanitize("thread")))',
            f"void run_{name}(const Thread& thread) {{ {name}({arguments}); }}",
        ]
    return "\n".join(lines)


class StandIn:
    def __init__(self, folder):
        self._folder = folder
        self.path = str(folder / "stand_in.so")
        _compile("-shared", SOURCES / "objects.cpp", SOURCES / "device.cpp", "-o", self.path)
        _compile("-O2", "-c", SOURCES / "emulator.cpp", "-o", folder / "emulator.o")
        self.shipped_kernels = self.compile_kernels("shipped", _core.METAL_SOURCE)
        self._library = ctypes.CDLL(self.path)
        self._library.list_violations.restype = ctypes.c_char_p

    def compile_kernels(self, name, source):
        """Return the path of a library that the device runs when given the shipped source."""
        text, watched, library = (self._folder / f"{name}.{end}" for end in ("cpp", "o", "so"))
        shipped = f'extern "C" const char shipped_source[] = R"metal({_core.METAL_SOURCE})metal";'
        text.write_text(f"{shipped}\n{kernels_as_cpp(source)}")
        _compile("-O1", "-w", "-fsanitize=thread", "-c", text, "-o", watched)
        _compile("-shared", watched, self._folder / "emulator.o", "-o", library)
        return str(library)

    def count(self, event):
        """How often a kernel was run, or a method that can fail was called."""
        return self._library.count_events(event.encode())

    def live_objects(self):
        return self._library.count_live_objects()

    def violations(self):
        return self._library.list_violations().decode().splitlines()

    def forget(self):
        self._library.forget()
