"""Claims a year, for policies that were in force for different times."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

from sklearn_silvic import SilvicRegressor

rng = np.random.default_rng(0)
n = 20_000
X = pd.DataFrame({"age": rng.integers(18, 80, n), "area": rng.choice(["city", "land"], n)})
years = rng.uniform(0.05, 1, n)
true_rate = (0.1 + 0.5 * np.exp((18 - X["age"]) / 10)) * np.where(X["area"] == "city", 1.5, 1)
claims = rng.poisson(true_rate * years)

# The expected claims are proportional to the years, so their logarithm is an offset.
X["log_years"] = np.log(years)
model = SilvicRegressor(
    objective="poisson", offset_column="log_years", monotone_constraints={"age": -1}
)
search = GridSearchCV(model, {"num_leaves": [4, 16]}, scoring="neg_mean_poisson_deviance")

expected_claims = search.fit(X, claims).predict(X).sum()
print(f"{search.best_params_}: {expected_claims:.0f} claims expected, {claims.sum()} seen")
