"""The public names, found by looking at the package."""

import inspect
import re

import sklearn_silvic
import sklearn_silvic.dask
import sklearn_silvic.lightgbm
import sklearn_silvic.plotting

MODULES = [sklearn_silvic, sklearn_silvic.dask, sklearn_silvic.lightgbm, sklearn_silvic.plotting]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}


def signature(function):
    """Without annotations or `self`."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def methods(cls):
    """Leave out those that scikit-learn adds, which change with its version."""
    found = inspect.getmembers(cls, inspect.isroutine)
    return {
        name: method
        for name, method in found
        if name[0] != "_"
        and (getattr(method, "__module__", "").startswith("sklearn_silvic") or name == "score")
    }


def documented(cls, section):
    """Return the name, the type and the text of each entry in a section of a docstring."""
    body = re.search(rf"^{section}\n-+\n((?:.+\n?)+)", inspect.getdoc(cls), re.MULTILINE)
    entries = re.findall(
        r"^(\w.*?)(?: : (.*))?\n((?: .*\n?)+)", body[1] if body else "", re.MULTILINE
    )
    return [(name, kind, " ".join(text.split())) for name, kind, text in entries]
