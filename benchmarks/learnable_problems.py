"""Seeded problems whose rule is plain, but lies in few rows: flags, levels, tails or tiny tables.

There is little noise, so a fit that scores badly on them has been kept from learning.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.hard_problems import HardProblem, Rows

_SQUARED = {"objective": "squared_error"}
_ABSOLUTE = {"objective": "absolute_error"}


def _beside_noise(rng: Generator, columns: Any, n_noise: int = 3) -> Any:
    return np.c_[columns, rng.normal(size=(len(columns), n_noise))]


def _as_levels(rng: Generator, level: Any) -> Any:
    return pd.DataFrame({"level": pd.Categorical(level), "noise": rng.normal(size=len(level))})


def _shares(n: int, tail: float) -> Any:
    shares = np.arange(1.0, n + 1) ** -tail
    return shares / shares.sum()


def class_flags(rng: Generator, n: int, n_classes: int, wrong: float = 0) -> Rows:
    """Each class has its own 0/1 column. The share `wrong` of the labels are random."""
    kind = np.arange(n) % n_classes
    y = np.where(rng.random(n) < wrong, rng.integers(n_classes, size=n), kind)
    return _beside_noise(rng, np.eye(n_classes, dtype=np.float32)[kind]), y


def rare_flag(rng: Generator, n: int, period: int, marker: float = 1, usual: float = 0) -> Rows:
    y = np.arange(n) % period == 0
    return _beside_noise(rng, np.where(y, marker, usual)), y.astype(int)


def rare_counts(rng: Generator, n: int, period: int) -> Rows:
    X, y = rare_flag(rng, n, period)
    return X, rng.poisson(np.where(y, 30, 0.001))


def two_flags(rng: Generator, n: int, share: float) -> Rows:
    flags = rng.random((n, 6)) < share
    return _beside_noise(rng, flags), (flags[:, 0] & flags[:, 1]).astype(int)


def flag_effects(rng: Generator, n: int, n_flags: int, share: float) -> Rows:
    flags = rng.random((n, n_flags), dtype=np.float32) < share
    return _beside_noise(rng, flags), flags @ rng.normal(0, 20, n_flags) + rng.normal(0, 0.03, n)


def one_hot_effects(rng: Generator, n: int, n_levels: int) -> Rows:
    X, level = class_flags(rng, n, n_levels)
    return X, rng.normal(size=n_levels)[level] + rng.normal(0, 0.1, n)


def level_classes(rng: Generator, n: int, n_levels: int, n_classes: int, tail: float = 0) -> Rows:
    level = rng.choice(n_levels, n, p=_shares(n_levels, tail)) if tail else np.arange(n) % n_levels
    return _as_levels(rng, level), level % n_classes


def rare_level(rng: Generator, n: int, n_levels: int, period: int) -> Rows:
    y = np.arange(n) % period == 0
    return _as_levels(rng, np.where(y, 0, rng.integers(1, n_levels, n))), y.astype(int)


def level_effects(rng: Generator, n: int, n_levels: int, tail: float = 0) -> Rows:
    X, level = level_classes(rng, n, n_levels, n_levels, tail)
    return X, rng.normal(size=n_levels)[level] + rng.normal(0, 0.1, n)


def limit(rng: Generator, n: int, share: float, sign: int = 1) -> Rows:
    """The positives are the largest amounts, or the smallest."""
    amount = sign * rng.lognormal(4, 1.2, n)
    return _beside_noise(rng, amount), (amount > np.quantile(amount, 1 - share)).astype(int)


def jump(rng: Generator, n: int, share: float) -> Rows:
    X, y = limit(rng, n, share)
    return X, 100 * y + 0.1 * X[:, 1] + rng.normal(0, 0.03, n)


def skewed_trend(rng: Generator, n: int, spread: float) -> Rows:
    amount = rng.lognormal(0, spread, n)
    return _beside_noise(rng, amount), amount * rng.lognormal(0, 0.03, n)


def line(rng: Generator, n: int) -> Rows:
    X = rng.normal(size=(n, 3))
    return X, 3 * X[:, 0] + rng.normal(0, 0.3, n)


def steps(rng: Generator, n: int, n_classes: int) -> Rows:
    """The classes follow each other along one column, with gaps between them."""
    y = np.arange(n) % n_classes
    return _beside_noise(rng, y + rng.uniform(0, 0.5, n), 2), y


def _flags() -> Iterator[HardProblem]:
    problem = partial(HardProblem, "flags")
    for n_classes, rows in ((5, 4), (12, 8), (40, 5), (40, 30), (100, 10), (200, 6)):
        draw = partial(class_flags, n_classes=n_classes)
        yield problem(f"{n_classes} classes of {rows} rows", draw, n_classes * rows)
    draw = partial(class_flags, n_classes=30, wrong=0.01)
    yield problem("30 classes of 15 rows, 1% mislabelled", draw, 450)
    yield problem(
        "30 classes of 12 unevenly weighted rows",
        partial(class_flags, n_classes=30),
        360,
        weigh=lambda rng, y: rng.lognormal(0, 1.5, len(y)),
    )
    for n_rows, marked in ((500, 5), (20_000, 10), (100_000, 160), (200_000, 25)):
        draw = partial(rare_flag, period=n_rows // marked)
        yield problem(f"{marked} positives in {n_rows:,} rows", draw, n_rows)
    for name, values in {"zero": (0, 1), "missing value": (np.nan, 1)}.items():
        draw = partial(rare_flag, period=2500, marker=values[0], usual=values[1])
        yield problem(f"a rare {name} marks the positives", draw, 30_000)
    yield problem("two flags together", partial(two_flags, share=0.05), 5000)
    for loss in ("poisson", "tweedie"):
        draw = partial(rare_counts, period=2500)
        yield problem(f"{loss}, 12 busy rows", draw, 30_000, {"objective": loss})
    for loss, n_rows, rows in (
        (_SQUARED, 2000, 8),
        (_SQUARED, 200_000, 15),
        (_ABSOLUTE, 60_000, 100),
        (_ABSOLUTE, 60_000, 12),
        ({"objective": "quantile", "quantile": 0.8}, 60_000, 40),
    ):
        draw = partial(flag_effects, n_flags=20, share=rows / n_rows)
        yield problem(
            f"{loss['objective']}, flags of {rows} in {n_rows:,} rows", draw, n_rows, loss
        )
    for n_levels, rows in ((30, 4), (200, 10)):
        draw = partial(one_hot_effects, n_levels=n_levels)
        yield problem(f"{n_levels} one-hot levels of {rows} rows", draw, n_levels * rows, _SQUARED)


def _levels() -> Iterator[HardProblem]:
    problem = partial(HardProblem, "levels")
    for n_levels, n_classes, rows in ((4, 4, 6), (30, 30, 5), (100, 100, 12), (300, 2, 4)):
        draw = partial(level_classes, n_levels=n_levels, n_classes=n_classes)
        yield problem(f"{n_levels} of {rows} rows, {n_classes} classes", draw, n_levels * rows)
    for n_levels, n_classes, n_rows in ((200, 20, 4000), (2000, 3, 60_000)):
        draw = partial(level_classes, n_levels=n_levels, n_classes=n_classes, tail=0.8)
        yield problem(f"{n_levels} with a long tail, {n_classes} classes", draw, n_rows)
    for n_levels, n_rows, rows in ((4, 2000, 8), (30, 5000, 8), (500, 100_000, 25)):
        draw = partial(rare_level, n_levels=n_levels, period=n_rows // rows)
        yield problem(f"one of {n_levels} marks {rows} positives", draw, n_rows)
    for loss, n_levels, n_rows, tail in (
        (_SQUARED, 10, 40, 0),
        (_SQUARED, 500, 2500, 0),
        (_SQUARED, 300, 20_000, 1.2),
        (_ABSOLUTE, 100, 1000, 0),
    ):
        draw = partial(level_effects, n_levels=n_levels, tail=tail)
        yield problem(f"{loss['objective']}, {n_levels} in {n_rows:,} rows", draw, n_rows, loss)


def _tails() -> Iterator[HardProblem]:
    problem = partial(HardProblem, "tails")
    for n_rows, share, sign in (
        (1000, 0.012, 1),
        (5000, 0.003, -1),
        (60_000, 0.001, 1),
        (200_000, 0.0003, -1),
    ):
        name = f"the {'top' if sign > 0 else 'bottom'} {share:.2%} of {n_rows:,} rows"
        family = "tails" if n_rows > 5000 else "short tails"
        yield HardProblem(family, name, partial(limit, share=share, sign=sign), n_rows)
    for loss, n_rows, share in (
        (_SQUARED, 1500, 0.008),
        (_SQUARED, 100_000, 0.0005),
        (_ABSOLUTE, 100_000, 0.004),
    ):
        name = f"{loss['objective']}, a jump in {share:.2%} of {n_rows:,} rows"
        yield problem(name, partial(jump, share=share), n_rows, loss)
    for n_rows, spread in ((200, 1), (2000, 1), (50_000, 1.3)):
        draw = partial(skewed_trend, spread=spread)
        yield problem(f"a skewed trend in {n_rows:,} rows", draw, n_rows, _SQUARED)


def _tiny_tables() -> Iterator[HardProblem]:
    problem = partial(HardProblem, "tiny tables")
    for n_rows in (15, 30, 60):
        yield problem(f"a line in {n_rows} rows", line, n_rows, _SQUARED)
    yield problem("absolute_error, a line in 30 rows", line, 30, _ABSOLUTE)
    for n_classes, n_rows in ((2, 16), (3, 15), (3, 36), (10, 60)):
        draw = partial(steps, n_classes=n_classes)
        yield problem(f"{n_classes} classes in {n_rows} rows", draw, n_rows)


LEARNABLE_PROBLEMS = [*_flags(), *_levels(), *_tails(), *_tiny_tables()]
