"""SilvicRanker."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.utils.estimator_checks import check_estimator
from support.core import assert_close, model_bytes
from support.data import queries

from sklearn_silvic import SilvicRanker, _core, from_lightgbm, load_model
from sklearn_silvic._inputs.sample import Sample

X, Y, QID = queries(150)


def ndcg(scores, y, qid):
    """scikit-learn's, for each query."""
    groups = [qid == q for q in np.unique(qid)]
    return [
        ndcg_score([2.0 ** y[g] - 1], [scores[g]], k=10) if y[g].any() and g.sum() > 1 else 1
        for g in groups
    ]


def test_derivatives_of_one_query_follow_the_formula():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(5, size=45).astype(float), rng.normal(size=45)
    rank = np.argsort(np.argsort(-scores))
    gain, discount = 2**y - 1, 1 / np.log2(2 + rank)
    ideal = np.sort(gain)[::-1][:30] @ (1 / np.log2(2 + np.arange(30)))
    lead = scores[:, None] - scores
    weight = (gain[:, None] - gain).clip(0) * abs(discount[:, None] - discount) / ideal
    weight *= (np.minimum(rank[:, None], rank) < 30) / (0.01 + abs(lead))
    pull, curvature = weight * expit(-lead), weight * expit(-lead) * expit(lead)
    scale = np.log2(1 + 2 * pull.sum()) / (2 * pull.sum())
    objective = _core.Objective(
        "lambdarank", y, parameters=(10, 1), query_ends=np.array([45], dtype=np.uint32)
    )
    gradients, hessians = objective.derivatives(scores[None])[:, 0]
    assert_close(gradients, scale * (pull.sum(axis=0) - pull.sum(axis=1)))
    assert_close(hessians, scale * (curvature.sum(axis=0) + curvature.sum(axis=1)))


def test_held_out_ndcg_is_lightgbms():
    X, y, qid = queries(600, seed=1)
    X_test, y_test, qid_test = queries(1500, seed=2)
    theirs = lightgbm.LGBMRanker(verbose=-1).fit(X, y, group=np.bincount(qid))
    loaded = from_lightgbm(theirs)
    assert_close(loaded.predict(X_test), theirs.predict(X_test))
    ours = SilvicRanker().fit(X, y, qid=qid).score(X_test, y_test, qid=qid_test)
    assert ours > loaded.score(X_test, y_test, qid=qid_test) - 0.005


def test_score_is_ndcg_with_ties_shared_and_queries_weighted():
    model = SilvicRanker(n_estimators=1, num_leaves=4).fit(X, Y, qid=QID)
    weights = np.random.default_rng(0).lognormal(size=150)
    expected = np.average(ndcg(model.predict(X), Y, QID), weights=weights)
    assert_close(model.score(X, Y, weights[QID], qid=QID), expected)


@pytest.mark.parametrize(
    "labels", [lambda q: 7 - 3.5 * q, lambda q: pd.Series(q).map("q{}".format)]
)
def test_queries_may_be_interleaved_and_named_in_any_way(labels):
    model = SilvicRanker(n_estimators=5, num_leaves=6)
    expected = model.fit(X, Y, qid=QID).predict(X)
    # Each query keeps the order of its own rows, which breaks the first ties.
    order = np.argsort(np.arange(len(QID)) - np.searchsorted(QID, QID), kind="stable")
    assert_close(model.fit(X[order], Y[order], qid=labels(QID[order])).predict(X), expected, 1e-9)


@pytest.mark.usefixtures("eager_threads")
def test_threads_instruction_sets_and_absent_rows_change_nothing():
    weights = np.random.default_rng(0).integers(3, size=len(Y))
    kept = weights > 0
    model = SilvicRanker(n_estimators=4, subsample=0.8, extra_trees=True, early_stopping=True)
    found = {model_bytes(model.fit(X[kept], Y[kept], weights[kept], qid=QID[kept]))}
    for n_jobs, name in enumerate(_core.supported_isas(), 2):
        _core.use_isa(name)
        found.add(model_bytes(model.set_params(n_jobs=n_jobs).fit(X, Y, weights, qid=QID)))
    assert len(found) == 1


def test_a_hold_out_takes_whole_queries():
    sample = Sample.of_weighted_rows(X, Y, queries=np.random.default_rng(0).permutation(QID))
    training, held_out = (set(s.queries) for s in sample.split(0.2, 0, stratify=False))
    assert (len(training), len(held_out), training & held_out) == (120, 30, set())


def test_early_stopping_follows_the_score():
    X_val, y_val, qid_val = queries(60, seed=3)
    histories = []
    for scoring in ("loss", None, lambda m, X, y, qid: np.mean(ndcg(m.predict(X), y, qid))):
        model = SilvicRanker(learning_rate=0.5, n_iter_no_change=2, scoring=scoring)
        model.fit(X, Y, qid=-QID, X_val=X_val, y_val=y_val, qid_val=-qid_val)
        assert model.n_iter_ < 100
        assert_close(model.best_score_, model.score(X_val, y_val, qid=qid_val))
        histories.append(model.validation_score_)
    assert_close(histories[1:], [histories[0]] * 2)


def test_grid_search_routes_the_queries():
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(SilvicRanker(), {"n_estimators": [1, 20]}, cv=GroupKFold(3))
        search.fit(X, Y, qid=QID, groups=QID)
    train, test = next(GroupKFold(3).split(X, groups=QID))
    model = SilvicRanker(n_estimators=20).fit(X[train], Y[train], qid=QID[train])
    assert search.cv_results_["split0_test_score"][1] == model.score(
        X[test], Y[test], qid=QID[test]
    )


def test_stored_rankers_come_back(tmp_path):
    model = SilvicRanker(n_estimators=3).fit(X, Y, qid=QID)
    model.save_model(tmp_path / "model.txt")
    assert_close(model.to_lightgbm().predict(X), model.predict(X))
    longer = SilvicRanker(n_estimators=5).fit(X, Y, qid=QID).predict(X)
    for stored in (pickle.loads(pickle.dumps(model)), load_model(tmp_path / "model.txt")):
        stored.set_params(warm_start=True, n_estimators=5).fit(X, Y, qid=QID)
        assert_close(stored.predict(X), longer)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"qid": None}, "needs qid"),
        ({"qid": np.bincount(QID)}, "qid has 150 entries"),
        ({"qid": np.where(QID == 3, np.nan, QID)}, "qid contains NaN"),
        ({"y": Y - 1}, "from 0 to 31"),
        ({"X_val": X, "y_val": Y}, "needs qid_val"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        SilvicRanker().fit(**{"X": X, "y": Y, "qid": QID} | arguments)


def test_check_estimator(monkeypatch):
    # scikit-learn's checks know nothing of queries.
    for module in ("_inputs.problem", "_estimators.ranker"):
        one_query = lambda qid, name, n_rows: np.zeros(n_rows, dtype=int)  # noqa: E731
        monkeypatch.setattr(f"sklearn_silvic.{module}.read_queries", one_query)
    results = check_estimator(SilvicRanker(), on_skip=None, on_fail=None)
    not_passed = {result["check_name"] for result in results if result["status"] != "passed"}
    # Repeating a row makes new pairs and moves other rows down, which no weight can stand for.
    inapplicable = {
        f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")
    }
    assert not_passed <= {"check_array_api_input", *inapplicable}
    assert len(results) > 40
