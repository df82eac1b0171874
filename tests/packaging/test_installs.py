"""Each way to install the committed tree gives a working package. Linux only: make dist-check."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
OPTIONAL = {"dask", "lightgbm", "matplotlib", "pandas", "polars", "pyarrow"}

# Opens a stored model, and fits one on data that every NumPy version computes alike.
USE = """
import hashlib, pickle, sys, numpy as np, sklearn_silvic
stored = sklearn_silvic.load_model(sys.argv[1] + "/tests/stored/format_1/classifier.txt")
X = np.arange(6000.0).reshape(-1, 3) * 7919 % 1009
model = sklearn_silvic.SilvicClassifier().fit(X, (X[:, 0] + X[:, 1]) % 300 // 100)
probabilities = pickle.loads(pickle.dumps(model)).predict_proba(X)
print(stored.n_iter_, hashlib.sha256(probabilities.tobytes()).hexdigest())
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, env=TOOLS, **options)


def assert_works_when_installed(source, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", source)
    installed = json.loads(run(python, "-m", "pip", "list", "--format=json"))
    assert not OPTIONAL & {package["name"] for package in installed}
    probes = 'from sklearn_silvic import _core; print(hasattr(_core, "trace_backend"))'
    assert run(python, "-c", probes, cwd=folder).strip() == "False"
    there, here = (run(own, "-c", USE, ROOT, cwd=folder) for own in (python, sys.executable))
    assert there == here


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Holds an sdist of a fresh clone, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run("git", "clone", "--quiet", ROOT, folder / "clone")
    run(sys.executable, "-m", "build", "--outdir", folder, folder / "clone")
    return folder


def test_the_sdist(dist, tmp_path):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert {"LICENSE", "cuda", "metal", "native"} <= {
            n.split("/")[1] for n in archive.getnames()
        }
    assert_works_when_installed(sdist, tmp_path)


def test_the_wheel_passes_auditwheel_and_bundles_no_library(dist, tmp_path):
    run("auditwheel", "repair", "--wheel-dir", tmp_path, *dist.glob("*.whl"))
    (wheel,) = tmp_path.glob("*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert len([name for name in names if ".so" in name]) == 1
    assert {"sklearn_silvic/py.typed", "sklearn_silvic/_core.pyi"} <= set(names)
    assert_works_when_installed(wheel, tmp_path)


def test_a_git_address(tmp_path):
    assert_works_when_installed(f"git+{ROOT.as_uri()}", tmp_path)


@pytest.mark.parametrize(
    ("platform", "tag"), [("linux", "manylinux"), ("macos", "macosx"), ("windows", "win_amd64")]
)
def test_cibuildwheel_accepts_its_settings(platform, tag):
    command = ["cibuildwheel", "--print-build-identifiers", "--platform", platform, ROOT]
    identifiers = run(*command).split()
    assert {"cp311", "cp314"} <= {identifier.partition("-")[0] for identifier in identifiers}
    assert all(tag in identifier for identifier in identifiers)
