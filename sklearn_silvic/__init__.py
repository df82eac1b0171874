"""Fast, reproducible gradient boosted trees for scikit-learn."""

from importlib.metadata import version as _version
from importlib.util import find_spec as _find_spec

if _find_spec("sklearn_silvic._core") is None:
    raise ImportError(
        f"sklearn_silvic was imported from its source folder, {__path__[0]}, where its C++ core "
        "is not built. Run `make build` in the project's folder and use .venv/bin/python, or run "
        "`pip install .` there and start Python in another folder."
    )

from sklearn_silvic._auto import SilvicAutoClassifier, SilvicAutoRegressor
from sklearn_silvic._classifier import SilvicClassifier
from sklearn_silvic._lightgbm.load import from_lightgbm, load_model
from sklearn_silvic._ranker import SilvicRanker
from sklearn_silvic._regressor import SilvicRegressor
from sklearn_silvic._versions import show_versions

__all__ = [
    "SilvicAutoClassifier",
    "SilvicAutoRegressor",
    "SilvicClassifier",
    "SilvicRanker",
    "SilvicRegressor",
    "from_lightgbm",
    "load_model",
    "show_versions",
]
__version__ = _version("sklearn-silvic")
