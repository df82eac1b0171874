"""The code of docs/recipes.md and docs/tutorial.md runs, and does what the pages say."""

import os
import re
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, recall_score
from support.pages import PAGES, ROOT, run_page

from sklearn_silvic import SilvicAutoRegressor, SilvicClassifier, SilvicRanker, SilvicRegressor

# MLflow warns of its own classes when it is imported.
pytestmark = pytest.mark.filterwarnings("ignore:.*Any type hint is inferred")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Import the recipes' packages only after this, since they read the environment on import."""
    folder = tmp_path_factory.mktemp("recipes")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
            patch.delenv(name)
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("DO_NOT_TRACK", "true")
        yield SimpleNamespace(**run_page("recipes.md"))


def test_optuna_prunes_and_the_refit_is_the_best_trial(page):
    assert {trial.state.name for trial in page.study.trials} == {"COMPLETE", "PRUNED"}
    best = page.study.best_trial
    assert best.value == max(best.intermediate_values.values())
    again = SilvicRegressor(n_estimators=300, **best.params)
    again.fit(page.X_train, page.amount[page.train], X_val=page.X_val, y_val=page.amount[page.val])
    assert again.best_score_ == best.value
    np.testing.assert_array_equal(page.tuned.predict(page.X_test), again.predict(page.X_test))


def test_a_tuned_threshold_and_weights_find_more_of_the_rare_class(page):
    assert 0.08 < page.returned.mean() < 0.12
    assert page.thresholded.best_threshold_ < 0.25
    plain, *others = (
        recall_score(page.returned[page.test], model.predict(page.X_test))
        for model in (page.thresholded.estimator_, page.thresholded, page.weighted)
    )
    assert min(others) > plain + 0.1


def test_calibration_undoes_class_weights(page):
    y = page.returned[page.test]
    before, after = (
        own.predict_proba(page.X_test)[:, 1] for own in (page.weighted, page.calibrated)
    )
    assert before.mean() > 1.5 * y.mean()
    assert after.mean() == pytest.approx(y.mean(), abs=0.02)
    assert brier_score_loss(y, after) < brier_score_loss(y, before)


def test_mapies_intervals_cover(page):
    y = page.amount[page.test]
    for intervals in (page.cross_intervals, page.split_intervals):
        assert y.between(*intervals[:, :, 0].T).mean() == pytest.approx(0.9, abs=0.03)
    plain = SilvicRegressor().fit(page.X_train, page.amount[page.train])
    np.testing.assert_array_equal(page.encoded.predict(page.X_test), plain.predict(page.X_test))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_mapies_check_fails_on_text_levels(page):
    with pytest.raises(UserWarning, match="Estimator does not appear fitted"):
        page.SplitConformalRegressor(page.tuned).conformalize(page.X_val, page.amount[page.val])


def test_saved_models_predict_the_same(page):
    for loaded in (page.from_skops, page.from_mlflow):
        np.testing.assert_array_equal(loaded.predict(page.X_test), page.tuned.predict(page.X_test))


def test_the_types_to_trust(page):
    X, y = page.X[:150], page.returned[:150].astype(int)
    cut = X.assign(price=pd.cut(X.price, 4))
    for model, data, others in [
        (SilvicClassifier().fit(X, y), X, []),
        (SilvicRanker().fit(X, y, qid=np.arange(150) // 10), X, []),
        (SilvicAutoRegressor().fit(X, y), X, ["sklearn_silvic.SilvicRegressor"]),
        (SilvicRegressor().fit(cut, y), cut, ["pandas.Interval"]),
    ]:
        saved = page.skops.io.dumps(model)
        trusted = [f"sklearn_silvic.{type(model).__name__}", *others]
        assert set(page.skops.io.get_untrusted_types(data=saved)) == set(trusted)
        loaded = page.skops.io.loads(saved, trusted=trusted)
        np.testing.assert_array_equal(loaded.predict(data), model.predict(data))


def test_the_forecast_and_its_intervals_hold_in_the_future(page):
    assert page.covered == pytest.approx(0.9, abs=0.04)
    assert np.abs(page.middle - page.usual[page.future]).mean() < 1.5


# shap calls functions that matplotlib will deprecate.
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_the_tutorial_prints_and_draws_what_it_shows(tmp_path, monkeypatch, capsys):
    """If this fails because the models changed, copy the new output and pictures to the page."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    run_page("tutorial.md")
    plt.close("all")
    text = PAGES[ROOT / "docs/tutorial.md"]
    assert capsys.readouterr().out == "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL))
    drawn = {path.name for path in tmp_path.glob("*.png")}
    assert drawn == set(re.findall(r"]\(images/(.+?)\)", text))
