"""What NVIDIA's toolkit says of the kernels and of the host's declarations. It needs no GPU."""

import ctypes
import re
import subprocess

import pytest
from support.kernels import ROOT
from support.stand_in import NVCC, compile_cuda, compile_metal_for_nvidia

pytestmark = pytest.mark.skipif(NVCC is None, reason="needs nvcc")

API = (ROOT / "native/engine/cuda/api.hpp").read_text()
# An enumeration is passed as an int, and every handle as a pointer.
COMPARISON = """
#include <cuda.h>
#include <type_traits>
template <class T> struct Plain { using Type = T; };
template <class T> requires std::is_enum_v<T> struct Plain<T> { using Type = int; };
template <class T> struct Plain<T*> { using Type = typename Plain<T>::Type*; };
template <class T> requires std::is_class_v<T> struct Plain<T*> { using Type = void*; };
template <class Out, class... In>
auto plain(Out(In...)) -> typename Plain<Out>::Type (*)(typename Plain<In>::Type...);
using silvic::cuda::api::Address, silvic::cuda::api::Handle, silvic::cuda::api::Result;
#define COMPARE(name, ...) \\
  static_assert(std::is_same_v<decltype(plain(name)), Result (*)(__VA_ARGS__)>);
SILVIC_CUDA_FUNCTIONS(COMPARE)
"""


def to_ptx(folder, source, *flags):
    compile_cuda("--ptx", "-arch=compute_75", *flags, source, "-o", folder / "out.ptx")
    return folder / "out.ptx"


def loose_arithmetic(ptx):
    """Fused or approximate operations, and those that the driver may fuse for lack of a mode."""
    return re.findall(r"\b(?:fma|mad|\w+\.approx|(?:add|sub|mul)(?=\.f))\S*\.f(?:32|64)", ptx)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    return to_ptx(tmp_path_factory.mktemp("ptx"), ROOT / "cuda/kernels.cu")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_the_kernels_compile(ptx, architecture, tmp_path):
    compile_cuda("--cubin", f"-arch={architecture}", ptx, "-o", tmp_path / "kernels.cubin")
    assert b"search_features" in (tmp_path / "kernels.cubin").read_bytes()


def test_no_multiplication_is_fused_with_an_addition(ptx):
    assert "mul.rn.f64" in ptx.read_text()
    assert loose_arithmetic(ptx.read_text()) == []


def test_fusing_is_noticed(tmp_path):
    source = tmp_path / "fused.cu"
    source.write_text("__global__ void f(double* x) { x[0] = x[1] * x[2] + x[3]; }")
    assert loose_arithmetic(to_ptx(tmp_path, source, "--fmad=true").read_text())


def compare_with_header(folder, api):
    constants = re.findall(r"constexpr int (\w+) = ", api)
    assert len(constants) == api.count("constexpr")
    checks = [f"static_assert({name} == silvic::cuda::api::{name});" for name in constants]
    source = folder / "compare.cpp"
    source.write_text("\n".join([api.replace("#pragma once", ""), COMPARISON, *checks]))
    compile_cuda("-c", source, "-o", folder / "compare.o")


def test_functions_and_constants_are_those_of_the_driver(tmp_path):
    compare_with_header(tmp_path, API)
    # Where cuda.h has a macro of that name, the bare symbol is an older function.
    names = "\n".join(f"name {name}" for name in re.findall(r"FUNCTION\((cu\w+)", API))
    (tmp_path / "names.cpp").write_text(f"#include <cuda.h>\n{names}")
    compile_cuda("-E", tmp_path / "names.cpp", "-o", tmp_path / "names.txt")
    assert names in (tmp_path / "names.txt").read_text()


@pytest.mark.parametrize(
    ("old", "new"),
    [("Address*, std::size_t)", "Address*, unsigned)"), ("NO_DEVICE = 100", "NO_DEVICE = 101")],
)
def test_a_wrong_type_or_constant_is_noticed(tmp_path, old, new):
    with pytest.raises(subprocess.CalledProcessError):
        compare_with_header(tmp_path, API.replace(old, new))


def test_the_metal_kernels_compile_too(tmp_path):
    assert ctypes.CDLL(compile_metal_for_nvidia(tmp_path, "sm_75")).run_add_blocks
