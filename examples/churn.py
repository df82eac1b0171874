"""When will each customer leave? Many haven't yet, so their times are censored."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from sklearn_silvic import SilvicSurvival

rng = np.random.default_rng(0)
n = 5000
X = pd.DataFrame({"plan": rng.choice(["monthly", "yearly"], n), "complaints": rng.poisson(1, n)})
stays = rng.weibull(1.5, n) * np.where(X.plan == "yearly", 50, 20) / (1 + X.complaints)
watched = rng.uniform(1, 36, n)
y = pd.DataFrame({"left": stays < watched, "months": np.minimum(stays, watched)})

X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = SilvicSurvival(n_estimators=1000, early_stopping=True).fit(X_train, y_train)
concordance = model.score(X_test, y_test)
print(f"Concordance on new customers: {concordance:.2f}")

customers = [{"plan": "monthly", "complaints": 2}, {"plan": "yearly", "complaints": 0}]
staying = model.predict_survival(customers, [6, 12])
for customer, (half_year, year) in zip(customers, staying, strict=True):
    print(f"{customer}: {half_year:.0%} stay for half a year, and {year:.0%} for a year")
