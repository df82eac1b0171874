"""The scripts in examples/ run, and show what they claim."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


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


def test_claim_frequency():
    found = run("claim_frequency")
    assert found["expected_claims"] == pytest.approx(found["claims"].sum(), rel=0.01)


def test_prediction_intervals():
    assert run("prediction_intervals")["coverage"] == pytest.approx(0.9, abs=0.03)


def test_ranking():
    assert run("ranking")["search"].best_score_ > 0.85


def test_early_stopping():
    model = run("early_stopping")["model"]
    assert model.best_iteration_ + 50 == model.n_iter_ < 1000


def test_churn():
    found = run("churn")
    assert found["concordance"] > 0.7
    assert found["staying"][0, 1] < 0.5 < found["staying"][1, 1]
