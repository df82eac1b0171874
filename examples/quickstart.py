"""Tune a classifier inside a Pipeline, save it with joblib, and load it again."""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from sklearn_silvic import SilvicClassifier

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

pipeline = Pipeline([("select", SelectKBest(k=20)), ("model", SilvicClassifier())])
grid = {"model__extra_trees": [False, True], "model__path_smooth": [0, 10, 100]}
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X_train, y_train)
best = search.best_estimator_
print("Best settings:", search.best_params_)
print(f"Held-out accuracy: {best.score(X_test, y_test):.3f}")

with TemporaryDirectory() as folder:
    path = Path(folder, "model.joblib")
    joblib.dump(best, path)
    loaded = joblib.load(path)
same = np.array_equal(loaded.predict_proba(X_test), best.predict_proba(X_test))
print("Same predictions after loading:", same)
