"""Missing values in a column that had none in training."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from support.core import assert_batches_equal_walks, assert_close, rows_of_nodes, trees_of
from support.data import numerical
from support.kinds import KINDS, for_each, scores

import sklearn_silvic.lightgbm as drop_in
from sklearn_silvic import SilvicClassifier, SilvicRegressor, from_lightgbm, load_model

X, Y = numerical(600)
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
CREDIT = np.random.default_rng(0).normal(700, 50, 5000).round()
DEFAULTED = np.random.default_rng(1).random(5000) < 1 / (1 + np.exp((CREDIT - 600) / 30))


def test_they_follow_the_child_with_more_rows():
    model = SilvicRegressor(n_estimators=5).fit(X, Y)
    for tree, found in zip(trees_of(model), model.apply(GAPS[:60]).T, strict=True):
        rows = rows_of_nodes(tree, X)
        for row, leaf in zip(GAPS, found, strict=False):
            node = 0
            while node >= 0:
                branch = tree.branches[node]
                left, right = len(rows[branch.left]), len(rows[branch.right])
                value = row[branch.feature]
                goes_left = left >= right if np.isnan(value) else value <= branch.threshold
                node = branch.left if goes_left else branch.right
            assert ~node == leaf
    assert_batches_equal_walks(model, GAPS)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(CREDIT),
        pd.Series(pd.to_datetime(CREDIT, unit="D")),
        pd.Series(pd.Categorical(CREDIT // 25, ordered=True)),
    ],
    ids=["numbers", "dates", "ordered"],
)
def test_they_get_a_typical_prediction(column):
    frame = column.to_frame("credit")
    model = SilvicClassifier().fit(frame, DEFAULTED)
    assert model.predict_proba(frame[:1].mask(frame[:1].notna()))[0, 1] < 0.2


def test_model_files_agree(tmp_path):
    model = SilvicRegressor(n_estimators=10).fit(X, Y)
    model.save_model(path := tmp_path / "model.txt")
    for reader in (lightgbm.Booster(model_file=path), load_model(path)):
        assert_close(reader.predict(GAPS), model.predict(GAPS))


def test_validation_rows_take_the_same_way():
    model = SilvicRegressor(n_estimators=10, early_stopping=False).fit(X, Y, X_val=GAPS, y_val=Y)
    assert -model.best_score_ == pytest.approx(np.mean((model.predict(GAPS) - Y) ** 2) / 2)


@for_each(KINDS)
def test_they_can_be_read_as_zero(kind):
    model = kind.fit(X, kind.target(Y), n_estimators=5, unseen_missing="zero")
    np.testing.assert_array_equal(scores(model, GAPS), scores(model, np.nan_to_num(GAPS)))


def test_what_stands_for_lightgbm_keeps_its_rule():
    for model in (
        drop_in.LGBMRegressor(n_estimators=5).fit(X, Y),
        SilvicRegressor.from_lightgbm_params({"n_estimators": 5}).fit(X, Y),
        from_lightgbm(lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(X, Y)),
    ):
        np.testing.assert_array_equal(model.predict(GAPS), model.predict(np.nan_to_num(GAPS)))
