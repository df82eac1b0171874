"""Stop early inside a Pipeline, which transforms the validation data too."""

import sklearn
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from sklearn_silvic import SilvicClassifier

X, X_val, y, y_val = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
model = SilvicClassifier(n_estimators=1000)

with sklearn.config_context(enable_metadata_routing=True):
    pipeline = Pipeline([("reduce", PCA(10)), ("model", model)], transform_input=["X_val"])
    pipeline.fit(X, y, X_val=X_val, y_val=y_val)
print(f"Kept {model.best_iteration_} of {model.n_iter_} iterations.")
