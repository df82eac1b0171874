"""Fast, reproducible gradient boosted trees for scikit-learn."""

from importlib.metadata import version as _version
from importlib.util import find_spec as _find_spec

if _find_spec("sklearn_silvic._core") is None:
    raise ImportError(
        f"sklearn_silvic was imported from its source folder, {__path__[0]}, where its C++ core "
        "is not built. Run `make build` in the project's folder and use .venv/bin/python, or run "
        "`pip install .` there and start Python in another folder."
    )

from sklearn_silvic._estimators.auto import SilvicAutoClassifier, SilvicAutoRegressor
from sklearn_silvic._estimators.classifier import SilvicClassifier
from sklearn_silvic._estimators.loading import from_lightgbm, load_model
from sklearn_silvic._estimators.ranker import SilvicRanker
from sklearn_silvic._estimators.regressor import SilvicRegressor
from sklearn_silvic._estimators.survival import SilvicSurvival
from sklearn_silvic._versions import show_versions

__all__ = [
    "SilvicAutoClassifier",
    "SilvicAutoRegressor",
    "SilvicClassifier",
    "SilvicRanker",
    "SilvicRegressor",
    "SilvicSurvival",
    "from_lightgbm",
    "load_model",
    "show_versions",
]
__version__ = _version("sklearn-silvic")

# Pickles name a class by its module, and must still open when private modules have moved.
for _name in __all__:
    globals()[_name].__module__ = __name__
