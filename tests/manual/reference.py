"""Write docs/reference.md from the signatures and docstrings: make reference."""

import inspect
from pathlib import Path

from support.api import PUBLIC, documented, methods, signature

from sklearn_silvic import (
    SilvicAutoClassifier,
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRanker,
    SilvicRegressor,
    SilvicSurvival,
)

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
ORDINARY = [SilvicRegressor, SilvicClassifier, SilvicRanker, SilvicSurvival]

INTRODUCTION = """\
# Reference

Constructors take keywords only. `help()` on a method describes its arguments. This page is written
from the docstrings by `make reference`."""
DASK = """\
`DaskSilvicRegressor`, `DaskSilvicClassifier` and `DaskSilvicRanker` have everything that the local
estimators have, the parameter `client` and the method `to_local()`. See [Dask](distributed.md)."""
LIGHTGBM = """\
`sklearn_silvic.lightgbm` has `LGBMRegressor`, `LGBMClassifier`, `LGBMRanker`, `LGBMModel`,
`Dataset`, `Booster`, `CVBooster`, `EvalResult`, `EarlyStopException` and the functions below.
See [Switching](switching.md)."""


def summary(function):
    return " ".join(inspect.getdoc(function).partition("\n\n")[0].split())


def parameter_rows(cls):
    defaults = {name: p.default for name, p in inspect.signature(cls).parameters.items()}
    return [
        f"| `{name}` | `{defaults[name]!r}` | {kind.rpartition(', default')[0]} | {text} |"
        for name, kind, text in documented(cls, "Parameters")
    ]


def attribute_rows(cls):
    return [
        f"| `{names.replace(', ', '`, `')}` | {text} |"
        for names, _, text in documented(cls, "Attributes")
    ]


def method_rows(cls):
    # scikit-learn's own text for it changes between versions.
    texts = {"score": "Return the accuracy."} if hasattr(cls, "predict_proba") else {}
    return [
        f"| `{name}{signature(method)}` | {texts.get(name) or summary(method)} |"
        for name, method in methods(cls).items()
    ]


TABLES = {
    "| parameter | default | values | meaning |\n|---|---|---|---|": parameter_rows,
    "| method | does |\n|---|---|": method_rows,
    "| attribute | holds |\n|---|---|": attribute_rows,
}


def is_shared(row, rows_of):
    return all(row in rows_of(cls) for cls in ORDINARY)


def tables(cls, *, shared, kinds=TABLES):
    for head in kinds:
        rows_of = TABLES[head]
        if rows := [r for r in rows_of(cls) if shared is None or is_shared(r, rows_of) == shared]:
            yield "\n".join([head, *rows])


def render():
    parts = [INTRODUCTION, "## The ordinary estimators"]
    parts += tables(SilvicRegressor, shared=True)
    for cls in ORDINARY:
        parts += [f"## {cls.__name__}", f"{summary(cls)} It adds:", *tables(cls, shared=False)]
    for cls in SilvicAutoRegressor, SilvicAutoClassifier:
        names = ", ".join(f"`{name}`" for name in inspect.signature(cls).parameters)
        parts += [f"## {cls.__name__}", f"{summary(cls)} Its parameters are {names}."]
        parts += tables(cls, shared=None, kinds=list(TABLES)[1:])
    functions = [
        f"| `{name.removeprefix('sklearn_silvic.')}{signature(member)}` | {summary(member)} |"
        for name, member in PUBLIC.items()
        if inspect.isfunction(member)
    ]
    parts += ["## On a cluster", DASK, "## LightGBM's interface", LIGHTGBM, "## Functions"]
    parts += ["\n".join(["| function | does |\n|---|---|", *functions])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
