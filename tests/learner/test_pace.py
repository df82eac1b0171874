"""A fit settles on the number of threads that is quickest, and grows the same trees."""

from itertools import cycle

import numpy as np
import pytest
from support.core import model_bytes
from support.data import classes, every_storage

from sklearn_silvic import SilvicClassifier, SilvicRegressor
from sklearn_silvic._fitting import training
from sklearn_silvic._fitting.pace import thread_counts


def paced(most, seconds, n_iterations=600):
    """Return each iteration's threads, if it takes about `seconds(threads, iteration)`."""
    pace, noise = thread_counts(most), np.random.default_rng(0).lognormal(0, 0.1, n_iterations)
    counts = [next(pace)]
    for i in range(n_iterations - 1):
        counts.append(pace.send(seconds(counts[-1], i) * noise[i]))
    return np.array(counts)


@pytest.mark.parametrize(("most", "best"), [(2, 1), (2, 2), (16, 1), (16, 4), (16, 16), (6, 3)])
def test_little_time_is_lost_beside_the_best_choice(most, best):
    def seconds(n, _):
        return 1e-4 * max(n / best, best / n) ** 0.7

    counts = paced(most, seconds)
    assert counts.min() >= 1
    assert counts.max() == most
    assert np.mean([seconds(n, 0) for n in counts]) < 1.2 * seconds(best, 0)


def test_threads_come_back_once_they_pay():
    counts = paced(2, lambda n, i: 1e-4 * (n if i < 200 else 1 / n))
    assert np.median(counts[100:200]) == 1
    assert np.median(counts[400:]) == 2


def test_long_iterations_keep_all_threads():
    assert set(paced(8, lambda n, _: 0.1 / n)) == {8}


@pytest.mark.parametrize(
    "model",
    [
        SilvicRegressor(subsample=0.6, subsample_freq=3),
        SilvicRegressor(linear_tree=True),
        SilvicRegressor(boosting_type="dart", objective="absolute_error"),
        SilvicClassifier(early_stopping=True),
        SilvicClassifier(multi_strategy="multi_output_tree", early_stopping=True),
    ],
)
def test_changing_the_threads_changes_no_tree(model, monkeypatch, eager_threads):
    X, y, categorical = every_storage(3000)
    y = classes(y, 3) if isinstance(model, SilvicClassifier) else y
    model.set_params(n_estimators=8, categorical_features=categorical, random_state=0, n_jobs=3)
    steady = model_bytes(model.fit(X, y))
    monkeypatch.setattr(
        training, "thread_counts", lambda *_, **__: (n for n in cycle([3, 1, 1, 2]))
    )
    assert model_bytes(model.fit(X, y)) == steady
