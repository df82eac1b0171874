"""Builds for arm64 with Zig's clang. The Linux build runs under qemu-user."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11
from support.stand_in import SOURCES

ROOT = Path(__file__).parents[2]
ZIG = [sys.executable, "-m", "ziglang"]


def build(folder, system=None, target=None):
    """Build the core with the project's own flags, and return a program that uses it."""
    folder.mkdir(exist_ok=True)
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DSILVIC_WERROR=ON", "-DSILVIC_PROBES=ON"]
    if target:
        options += [f"-DCMAKE_SYSTEM_NAME={system}", "-DCMAKE_LINK_DEPENDS_USE_LINKER=OFF"]
        options += ["-DCMAKE_CXX_COMPILER=" + ";".join([*ZIG, "c++", "-target", target])]
        for tool in ("ar", "ranlib"):
            (folder / tool).write_text(f'#!/bin/sh\nexec {" ".join(ZIG)} {tool} "$@"\n')
            (folder / tool).chmod(0o755)
            options += [f"-DCMAKE_{tool.upper()}={folder / tool}"]
        options += ["-DCMAKE_INSTALL_NAME_TOOL=true"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in (["cmake", *options, f"-S{ROOT}/tests/native", "-Bbuild"], ["ninja", "-Cbuild"]):
        subprocess.run(command, cwd=folder, env=environment, check=True)
    return folder / "build" / "fit_models"


def test_arm64_linux_fits_and_predicts_the_same_bytes(tmp_path):
    arm = build(tmp_path / "arm", "Linux", "aarch64-linux-musl")
    isa, *on_arm = subprocess.check_output(["qemu-aarch64", arm], text=True).splitlines()
    _, *here = subprocess.check_output([build(tmp_path / "here")], text=True).splitlines()
    assert isa == "neon"
    assert on_arm == here
    assert len(set(here)) >= 20
    assert all(int(line.split()[1]) > 10 for line in here)


def test_everything_compiles_for_arm64_macos(tmp_path):
    target = "aarch64-macos.11.0"
    mach_o_for_arm64 = bytes.fromhex("cffaedfe0c000001")
    assert build(tmp_path, "Darwin", target).read_bytes().startswith(mach_o_for_arm64)

    # With this machine's Python headers, so these are compiled but not linked.
    command = [*ZIG, "c++", "-target", target, "-std=c++20", "-Wall", "-Werror", "-c"]
    command += ["-Wno-deprecated-declarations", f"-I{ROOT}", f"-I{ROOT}/native"]
    command += [f"-isystem{pybind11.get_include()}", f"-isystem{sysconfig.get_path('include')}"]

    def compile_one(source):
        subprocess.run([*command, source, "-o", tmp_path / f"{source.stem}.o"], check=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, [*ROOT.glob("native/bindings/*.cpp"), *SOURCES.glob("*.cpp")]))
