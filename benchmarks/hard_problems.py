"""Seeded problems on which boosting tends to diverge, stall or overfit.

Each function draws any number of rows from one population, so held-out rows can be plentiful.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.datasets import make_classification

Rows = tuple[Any, Any]  # X and y
N_HELD_OUT = 20_000
# Here one draw can favour any library by a factor of several, so the loss is the mean of eight.
_DECIDED_BY_FEW_ROWS = ("heavy tails", "uneven weights", "small data", "tiny tables", "short tails")


@dataclass(frozen=True)
class HardProblem:
    family: str
    name: str
    draw: Callable[[Generator, int], Rows]
    n_rows: int
    loss: dict[str, Any] = field(default_factory=dict)  # a regressor's arguments; empty for classes
    weigh: Callable[[Generator, Any], Any] | None = None  # from y

    def splits(self, seed: int) -> Iterator[tuple[tuple[Any, Any, Any], ...]]:
        """Yield X, y and weights to train on, and the same held out."""
        for repeat in range(8 if self.family in _DECIDED_BY_FEW_ROWS else 1):
            rng = np.random.default_rng([seed, repeat, *self.name.encode()])
            X, y = self.draw(rng, self.n_rows + max(N_HELD_OUT, 4 * self.n_rows))
            weights = np.ones(len(y)) if self.weigh is None else self.weigh(rng, y)
            train = np.arange(len(y)) < self.n_rows
            # The peers' defaults are made for weights that average 1.
            weights = weights / weights[train].mean()
            held_out = ~train
            if not self.loss:
                held_out &= np.isin(y, y[train])
                y = np.searchsorted(np.unique(y[train]), y)
            yield tuple((X[rows], y[rows], weights[rows]) for rows in (train, held_out))


def _signal(rng: Generator, n: int) -> Rows:
    """Ten columns, of which four give a curved signal with a variance of 1."""
    X = rng.normal(size=(n, 10))
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + 0.7 * X[:, 2] * X[:, 3]
    return X, signal / signal.std()


def _events(rng: Generator, log_odds: Any, share: float) -> Any:
    shift = brentq(lambda shift: expit(log_odds + shift).mean() - share, -100, 100)
    return (rng.random(len(log_odds)) < expit(log_odds + shift)).astype(int)


def noisy_events(rng: Generator, n: int, share: float, strength: float = 1.8) -> Rows:
    X, signal = _signal(rng, n)
    return X, _events(rng, strength * signal, share)


def clustered_events(rng: Generator, n: int, share: float) -> Rows:
    return make_classification(
        n,
        12,
        n_informative=8,
        weights=[1 - share],
        flip_y=share / 6,
        class_sep=1.2,
        random_state=int(rng.integers(2**31)),
    )


def events_by_level(rng: Generator, n: int, share: float) -> Rows:
    X, signal = _signal(rng, n)
    level = rng.integers(40, size=n)
    frame = pd.DataFrame(X[:, :5]).add_prefix("x").assign(level=pd.Categorical(level))
    return frame, _events(rng, signal + 1.5 * rng.normal(size=40)[level], share)


def classes(rng: Generator, n: int, n_classes: int, tail: float, gap: float = 1.3) -> Rows:
    """The k-th class's share is in proportion to k^-tail."""
    shares = np.arange(1.0, n_classes + 1) ** -tail
    y = rng.choice(n_classes, n, p=shares / shares.sum())
    return gap * rng.normal(size=(n_classes, 8))[y] + rng.normal(size=(n, 8)), y


def counts(rng: Generator, n: int, scale: float, strength: float, dispersion: float = 0) -> Rows:
    X, signal = _signal(rng, n)
    noise = rng.gamma(1 / dispersion, dispersion, n) if dispersion else 1
    return X, rng.poisson(scale * np.exp(strength * signal) * noise)


def busy_corner(rng: Generator, n: int, busy_mean: float) -> Rows:
    X = rng.normal(size=(n, 4))
    return X, rng.poisson(np.where(X[:, 0] > 2.3, busy_mean, 0.5) * np.exp(0.2 * X[:, 1]))


def amounts(rng: Generator, n: int, strength: float, spread: float) -> Rows:
    X, signal = _signal(rng, n)
    return X, 1000 * np.exp(strength * signal + spread * rng.normal(size=n))


def claims(rng: Generator, n: int, frequency: float, spread: float) -> Rows:
    X, number = counts(rng, n, frequency, 0.8)
    return X, number * 1000 * rng.lognormal(0.3 * X[:, 4], spread)


def measurements(rng: Generator, n: int, low: float = -np.inf, high: float = np.inf) -> Rows:
    X, signal = _signal(rng, n)
    return X, np.clip(signal + 0.2 * rng.normal(size=n), low, high)


def with_levels(rng: Generator, n: int, n_levels: int, *, classify: bool) -> Rows:
    """A category that matters most, a number that matters less, and one of each that doesn't."""
    level, idle = rng.integers(n_levels, size=(2, n))
    x, noise = rng.normal(size=(2, n))
    X = pd.DataFrame({"level": level, "idle": idle, "x": x, "noise": noise})
    X = X.astype({"level": "category", "idle": "category"})
    signal = 2 * rng.normal(size=n_levels)[level] + x
    return X, _events(rng, 1.5 * signal, 0.4) if classify else signal + rng.normal(size=n)


def _rare_classes() -> Iterator[HardProblem]:
    kinds = {
        "noisy": noisy_events,
        "sharp": partial(noisy_events, strength=8),
        "clustered": clustered_events,
        "by level": events_by_level,
    }
    for share, (kind, draw) in product((0.0005, 0.001, 0.003, 0.01), kinds.items()):
        n_rows = 40_000 if share < 0.002 else 20_000
        yield HardProblem("rare class", f"{share:.2%}, {kind}", partial(draw, share=share), n_rows)


def _many_classes() -> Iterator[HardProblem]:
    shapes = {"even": 0, "long tail": 1, "steep tail": 2}
    for n_classes, (shape, tail) in product((10, 30, 80, 200), shapes.items()):
        draw = partial(classes, n_classes=n_classes, tail=tail)
        yield HardProblem("many classes", f"{n_classes}, {shape}", draw, 4000)
    for gap, shape in product((0.5, 2.5), ("even", "steep tail")):
        draw = partial(classes, n_classes=15, tail=shapes[shape], gap=gap)
        yield HardProblem("many classes", f"15, {shape}, gap {gap}", draw, 4000)


def _heavy_tails() -> Iterator[HardProblem]:
    by_loss: dict[str, dict[str, Any]] = {
        "poisson": {
            "rare counts": partial(counts, scale=0.01, strength=1),
            "small counts": partial(counts, scale=1, strength=1),
            "steep counts": partial(counts, scale=1, strength=2),
            "overdispersed counts": partial(counts, scale=3, strength=1, dispersion=5),
            "large counts": partial(counts, scale=1000, strength=1.5, dispersion=0.5),
            "busy corner": partial(busy_corner, busy_mean=200),
            "very busy corner": partial(busy_corner, busy_mean=20_000),
        },
        "gamma": {
            "mild amounts": partial(amounts, strength=1, spread=0.5),
            "steep amounts": partial(amounts, strength=3, spread=0.5),
            "noisy amounts": partial(amounts, strength=1, spread=2),
        },
        "tweedie": {
            "rare claims": partial(claims, frequency=0.01, spread=1),
            "claims": partial(claims, frequency=0.1, spread=1),
            "heavy claims": partial(claims, frequency=0.3, spread=2),
            "amounts": partial(amounts, strength=2, spread=1),
        },
    }
    for loss, draws in by_loss.items():
        for name, draw in draws.items():
            yield HardProblem("heavy tails", f"{loss}, {name}", draw, 8000, {"objective": loss})


def _uneven_weights() -> Iterator[HardProblem]:
    weights = {
        "lognormal": lambda rng, y: rng.lognormal(0, 2, len(y)),
        "Pareto": lambda rng, y: 1 + rng.pareto(1.2, len(y)),
        "heavy zeros": lambda rng, y: np.where(y <= 0, 50.0, 1),
    }
    tasks: dict[str, tuple[Any, dict[str, Any]]] = {
        "events": (partial(noisy_events, share=0.05), {}),
        "classes": (partial(classes, n_classes=10, tail=1), {}),
        "counts": (partial(counts, scale=1, strength=1), {"objective": "poisson"}),
        "measurements": (measurements, {"objective": "squared_error"}),
    }
    for (kind, weigh), (task, (draw, loss)) in product(weights.items(), tasks.items()):
        yield HardProblem("uneven weights", f"{task}, {kind}", draw, 6000, loss, weigh)


def _small_data() -> Iterator[HardProblem]:
    for n_rows, classify in product((50, 100, 200, 500), (False, True)):
        for n_levels in (4, 6, n_rows // 5):
            name = f"{n_rows} rows, {n_levels} levels, {'two classes' if classify else 'numbers'}"
            draw = partial(with_levels, n_levels=n_levels, classify=classify)
            loss = {} if classify else {"objective": "squared_error"}
            yield HardProblem("small data", name, draw, n_rows, loss)


def _quantiles() -> Iterator[HardProblem]:
    targets = {
        "free": (measurements, (0.01, 0.99)),
        "capped": (partial(measurements, high=-0.4), (0.1, 0.5, 0.9)),
        "mostly zero": (partial(measurements, low=0.4), (0.1, 0.5, 0.99)),
        "skewed": (partial(amounts, strength=1, spread=0.5), (0.01, 0.99)),
    }
    for name, (draw, quantiles) in targets.items():
        for q in quantiles:
            loss = {"objective": "quantile", "quantile": q}
            yield HardProblem("quantiles", f"{q} of {name}", draw, 4000, loss)


HARD_PROBLEMS = [
    *_rare_classes(),
    *_many_classes(),
    *_heavy_tails(),
    *_uneven_weights(),
    *_small_data(),
    *_quantiles(),
]
