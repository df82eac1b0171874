"""Scripts for LightGBM and its frameworks run unchanged, and reach the same loss."""

import pytest

from benchmarks.lightgbm_scripts import HERE, run


@pytest.mark.parametrize("script", sorted(path.stem for path in HERE.glob("[a-z]*.py")))
def test_a_script_under_both_libraries(script):
    ours, theirs = (run(script, with_silvic=own) for own in (True, False))
    assert (ours["library"], theirs["library"]) == ("sklearn_silvic.lightgbm", "lightgbm")
    assert ours["loss"] == pytest.approx(theirs["loss"], rel=0.02)
