"""Claims a year, for policies that were in force for different times."""

import numpy as np
import pandas as pd
import sklearn
from sklearn.metrics import make_scorer, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV

from sklearn_silvic import SilvicRegressor

rng = np.random.default_rng(0)
n = 20_000
X = pd.DataFrame({"age": rng.integers(18, 80, n), "area": rng.choice(["city", "land"], n)})
years = rng.uniform(0.05, 1, n)
true_rate = (0.1 + 0.5 * np.exp((18 - X["age"]) / 10)) * np.where(X["area"] == "city", 1.5, 1)
claims = rng.poisson(true_rate * years)

# Fitting rates weighted by exposure equals fitting counts with log(exposure) as `init_score`.
# Unlike an offset, the weights reach the scorer too.
with sklearn.config_context(enable_metadata_routing=True):
    model = SilvicRegressor(objective="poisson", monotone_constraints={"age": -1})
    deviance = make_scorer(mean_poisson_deviance, greater_is_better=False)
    search = GridSearchCV(
        model.set_fit_request(sample_weight=True),
        {"num_leaves": [4, 16]},
        scoring=deviance.set_score_request(sample_weight=True),
    ).fit(X, claims / years, sample_weight=years)

expected_claims = search.predict(X) @ years
print(f"{search.best_params_}: {expected_claims:.0f} claims expected, {claims.sum()} seen")
