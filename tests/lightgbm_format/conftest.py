import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from sklearn_silvic import load_model

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load_text(tmp_path):
    def load(text):
        (tmp_path / "model.txt").write_bytes(text.encode())
        return load_model(tmp_path / "model.txt")

    return load


@pytest.fixture
def lightgbm3(tmp_path):
    """Send (model text or name, X) pairs to LightGBM 3.3.5; get (text, raw scores, predictions)."""
    folder = ROOT / ".venv" / "lightgbm3"
    if not folder.exists():
        pytest.skip("`make test` installs LightGBM 3, on Linux only")

    def ask(jobs):
        path = tmp_path / "jobs"
        path.write_bytes(pickle.dumps(jobs))
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT / "tests")])}
        subprocess.run([sys.executable, "-m", "support.lightgbm_models", path], env=env, check=True)
        version, answers = pickle.loads(path.read_bytes())
        assert version == "3.3.5"
        return answers

    return ask
