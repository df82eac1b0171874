"""What the plots show."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.inspection import PartialDependenceDisplay
from sklearn.pipeline import make_pipeline
from support.data import mixed_frame, numerical

from sklearn_silvic import SilvicRegressor
from sklearn_silvic.plotting import plot_importance, plot_training_curve, plot_tree

PLOTS = [plot_importance, plot_training_curve, plot_tree]
# As a formula, this would fail to render.
NAME = r"$\notacommand$ age"


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    X, y = mixed_frame(1500)
    model = SilvicRegressor(n_estimators=20, num_leaves=12, early_stopping=True)
    return model.fit(X.rename(columns={"age": NAME}), y)


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_draw_on_the_axes_given_or_on_new_ones(model, plot):
    _, (left, right) = plt.subplots(1, 2)
    assert plot(model, ax=left) is left
    assert left.has_data()
    assert not right.has_data()
    figure = plot(model).figure
    figure.canvas.draw()
    assert figure is not left.figure


def test_bars_are_the_largest_importances(model):
    ax = plot_importance(model, max_features=3)
    shown = {
        t.get_text(): bar.get_width()
        for t, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    }
    ranked = sorted(zip(model.feature_importances_, model.feature_names_in_, strict=True))
    assert list(shown.items()) == [(name, share) for share, name in ranked[-3:]]


def test_curves_are_the_recorded_scores(model):
    training, validation, kept = plot_training_curve(model).lines
    np.testing.assert_array_equal(training.get_ydata(), -2 * model.train_score_)
    np.testing.assert_array_equal(validation.get_ydata(), -2 * model.validation_score_)
    assert kept.axes.get_ylabel() == "squared_error"
    assert kept.get_xdata()[0] == model.best_iteration_


def test_a_tree_shows_names_levels_and_all_its_rows(model):
    for max_depth, n_ends in ((None, 12), (1, 2)):
        texts = [text.get_text() for text in plot_tree(model, 1, max_depth=max_depth).texts]
        rows = [int(t.split(", ")[1].split()[0].replace(",", "")) for t in texts if " rows" in t]
        assert (len(rows), sum(rows)) == (n_ends, 1350)
    texts = [text.get_text() for text in plot_tree(model).texts]
    assert any(text.startswith(f"{NAME}\n≤ ") for text in texts)
    assert any(text.startswith("city\nin city ") for text in texts)


def test_a_tree_of_one_leaf():
    model = SilvicRegressor(n_estimators=1).fit(numerical(10)[0], np.full(10, 3))
    assert [text.get_text() for text in plot_tree(model).texts] == ["3, 10 rows"]


def test_misuse_is_explained(model):
    with pytest.raises(ValueError, match="X_val"):
        plot_training_curve(SilvicRegressor(n_estimators=1).fit(*numerical(50)))
    with pytest.raises(ValueError, match="tree_index"):
        plot_tree(model, 20)
    with pytest.raises(TypeError, match="last step"):
        plot_importance(make_pipeline(model))
    with pytest.raises(NotFittedError):
        plot_tree(SilvicRegressor())


def test_scikit_learns_partial_dependence_display():
    X, y = mixed_frame(600)
    model = SilvicRegressor(n_estimators=30).fit(X, y)
    display = PartialDependenceDisplay.from_estimator(
        model, X, ["age", "size"], categorical_features=["size"], grid_resolution=5
    )
    assert (np.diff(display.lines_[0, 0].get_ydata()) > 0).all()
    names = [label.get_text() for label in display.axes_[0, 1].get_xticklabels()]
    heights = [bar.get_height() for bar in display.axes_[0, 1].patches]
    np.testing.assert_allclose(heights, [model.predict(X.assign(size=s)).mean() for s in names])
