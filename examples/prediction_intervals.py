"""A median and a 90% interval from one estimator."""

import numpy as np
from sklearn.model_selection import train_test_split

from sklearn_silvic import SilvicRegressor

rng = np.random.default_rng(0)
X = rng.uniform(0, 10, (10_000, 1))
y = np.sin(X[:, 0]) + rng.normal(scale=0.1 + X[:, 0] / 10)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

model = SilvicRegressor(objective="quantile", quantile=[0.05, 0.5, 0.95], early_stopping=True)
low, median, high = model.fit(X_train, y_train).predict(X_test).T
coverage = np.mean((low <= y_test) & (y_test <= high))
print(f"The intervals hold {coverage:.1%} of the held-out values.")
