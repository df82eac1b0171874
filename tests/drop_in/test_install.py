"""`import lightgbm` gives the drop-in after `install()`, and never before."""

import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
from support.both import SIGNAL, SMALL, X
from support.data import classes

NAME = "sklearn_silvic.lightgbm"


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_it_is_refused_once_lightgbm_is_imported(tmp_path):
    script = """
import sklearn_silvic.lightgbm as ours, lightgbm
try:
    ours.install()
except RuntimeError as error:
    print(lightgbm.__name__, error)
"""
    assert run(tmp_path, "-c", script)[:4] == ["lightgbm", "LightGBM", "is", "already"]


def test_workers_get_it_too_even_if_some_were_running(tmp_path):
    script = """
from joblib import Parallel, delayed
import sklearn_silvic.lightgbm as ours

def look():
    import lightgbm.sklearn
    from lightgbm.basic import Booster
    return f"{lightgbm.__name__}:{Booster is lightgbm.Booster}"

Parallel(2)(delayed(abs)(i) for i in range(2))
ours.install()
ours.install()
print(look(), *Parallel(2)(delayed(look)() for _ in range(2)))
"""
    assert run(tmp_path, "-c", script) == [f"{NAME}:True"] * 3


def test_a_script_opens_what_lightgbm_pickled(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(f=pd.Categorical(classes(SIGNAL, 5) + 3))
    y = np.array(["no", "so-so", "yes"])[classes(SIGNAL, 3)]
    model = lightgbm.LGBMClassifier(**SMALL, min_data_per_group=5).fit(
        frame, y, eval_X=frame, eval_y=classes(SIGNAL, 3)
    )
    booster = lightgbm.train(SMALL | {"boosting": "dart"}, lightgbm.Dataset(X, SIGNAL))
    booster.best_iteration = 3
    expected = model.predict_proba(frame), model.predict(frame), model.get_params()
    stored = frame, y, model, lightgbm.LGBMRanker(eta=2), booster, expected, booster.predict(X)
    (tmp_path / "models.pkl").write_bytes(pickle.dumps(stored))
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "beside.py").write_text("import lightgbm")
    (tmp_path / "own" / "script.py").write_text("""
import pickle, sys
import beside, numpy as np
frame, y, model, unfitted, booster, expected, of_booster = pickle.load(open(sys.argv[1], "rb"))
np.testing.assert_allclose(model.predict_proba(frame), expected[0], atol=1e-12)
np.testing.assert_allclose(booster.predict(frame.iloc[:, :5].to_numpy()), of_booster, atol=1e-12)
assert (model.predict(frame) == expected[1]).all() and model.get_params() == expected[2]
assert len(model.evals_result_["valid_0"]["multi_logloss"]) == 8 and unfitted.eta == 2
print(__name__, beside.lightgbm.__name__, model.fit(frame, y, init_model=model).n_iter_)
""")
    assert run(tmp_path, "-m", NAME, "own/script.py", "models.pkl") == ["__main__", NAME, "16"]
