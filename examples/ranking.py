"""Tune a ranker on folds of whole queries."""

import numpy as np
import sklearn
from sklearn.model_selection import GridSearchCV, GroupKFold

from sklearn_silvic import SilvicRanker

rng = np.random.default_rng(0)
X = rng.normal(size=(6000, 5))
qid = rng.integers(300, size=6000)
relevance = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, 6000), [0, 1, 2])

with sklearn.config_context(enable_metadata_routing=True):
    search = GridSearchCV(SilvicRanker(), {"num_leaves": [4, 16]}, cv=GroupKFold(3))
    search.fit(X, relevance, qid=qid, groups=qid)
print(f"{search.best_params_}: NDCG at 10 is {search.best_score_:.3f}")

first = qid == 0
print("One query's grades, as ranked:", relevance[first][np.argsort(-search.predict(X[first]))])
