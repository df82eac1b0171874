"""Turns the shipped kernels into sources that give the stand-in its `run_<name>` functions."""

import re
from pathlib import Path

from sklearn_silvic import _core

ROOT = Path(__file__).parents[2]
# Each is compiled on its own, so that a change to one needs no others.
CUDA_PARTS = re.findall(r'#include "cuda/(.+)"', (ROOT / "cuda" / "kernels.cu").read_text())

# Only the kernel's own accesses are watched.
_EMULATED = """
__attribute__((no_sanitize("thread"))) static void enter_{name}(const Thread& thread) {{ {call}; }}
extern "C" __attribute__((no_sanitize("thread")))
Outcome run_{name}(const Dispatch& dispatch) {{ return emulate(enter_{name}, dispatch); }}
"""
_ON_NVIDIA = """
__global__ void __launch_bounds__(1024) enter_{name}(const __grid_constant__ Bound bound) {{
  const Thread thread = thread_of(bound);
  {call};
}}
extern "C" Outcome run_{name}(const Dispatch& dispatch) {{ return launch(enter_{name}, dispatch); }}
"""


def shipped(part):
    """`part` is "metal", or one of CUDA_PARTS with the header that they share."""
    if part == "metal":
        return _core.METAL_SOURCE
    block, own = ((ROOT / "cuda" / name).read_text() for name in ("block.cuh", part))
    return own.replace('#include "cuda/block.cuh"', block)


def _argument(parameter):
    """Bind a kernel's parameter as its attribute says, since a C++ compiler ignores that."""
    kind, attribute, index = re.fullmatch(r"(.+) \w+ \[\[(\w+)\(?(\d*)\)?\]\]", parameter).groups()
    if not index:
        return f"thread.{attribute}"
    memory = {"buffer": f"buffer[{index}].data", "threadgroup": "threadgroup_memory"}[attribute]
    return f"*({kind[:-1]}*)thread.{memory}" if kind.endswith("&") else f"({kind})thread.{memory}"


def _with_metal_entries(source, entry):
    for name, parameters in re.findall(r"kernel void (\w+)\((.+?\]\])\) {", source, re.DOTALL):
        arguments = ", ".join(_argument(parameter.strip()) for parameter in parameters.split(","))
        source += entry.format(name=name, call=f"{name}({arguments})")
    return source


def _metal_file(prelude, source):
    """The stand-in checks that the host hands it the shipped source."""
    text = f'extern "C" const char shipped_source[] = R"metal({_core.METAL_SOURCE})metal";'
    return "\n".join([prelude, text, source])


def for_emulator(part, source):
    if part == "metal":
        prelude = '#include "dispatch.hpp"\n#define __METAL_VERSION__ 230'
        return _metal_file(prelude, _with_metal_entries(source, _EMULATED))
    lines = ["#include <cuda_builtins>", source, "using namespace silvic::cuda;"]
    for threads, name, job in re.findall(r"\nSILVIC_KERNEL\((.+)\) (\w+)\(const (\w+) job", source):
        lines += [
            _EMULATED.format(name=name, call=f"{name}(*({job}*)thread.buffer[0].data)"),
            f'extern "C" const unsigned long facts_of_{name}[] = {{sizeof({job}), {threads}}};',
        ]
    return "\n".join(lines)


def metal_for_nvcc():
    """Only the address spaces and the attributes change."""
    source = _with_metal_entries(_core.METAL_SOURCE, _ON_NVIDIA)
    source = re.sub(r" \[\[.+?\]\]|\b(device|threadgroup) |#pragma once", "", source)
    source = re.sub(r"^(kernel|inline) ", "__device__ inline ", source, flags=re.MULTILINE)
    return _metal_file('#include "metal_on_nvidia.cuh"', source.replace("constant ", "const "))
