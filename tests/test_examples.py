"""The scripts in examples/ run, and show what they claim."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    """Return the script's variables."""
    return runpy.run_path(EXAMPLES / f"{name}.py")


def test_quickstart():
    assert run("quickstart")["same"]


def test_explaining(tmp_path):
    run("explaining")["main"](tmp_path)
    plt.close("all")
    pictures = {path.name for path in (EXAMPLES.parent / "docs" / "images").iterdir()}
    assert len(pictures & {path.name for path in tmp_path.iterdir()}) == 3
