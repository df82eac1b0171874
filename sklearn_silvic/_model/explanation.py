"""SHAP values as a `shap.Explanation`, which is what shap's plots take."""

from typing import Any

from sklearn_silvic import _core
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._model.memory import check_room
from sklearn_silvic._model.plotted_features import PlottedFeatures


def _output_names(model: FittedModel) -> list[str]:
    if model.classes is not None:
        return [str(label) for label in model.classes]
    if model.trees.link.curve == _core.Curve.sorted:
        return [f"Quantile {level:g}" for level in model.settings.quantile]
    return [f"Output {k}" for k in range(model.trees.n_outputs)]


def explanation(model: FittedModel, X: Any, n_threads: int, init_score: Any = None) -> Any:
    try:
        import shap
    except ModuleNotFoundError as error:
        if error.name != "shap":
            raise
        raise ModuleNotFoundError(
            "explain needs the shap package: pip install shap. predict_contributions gives the "
            "same values as an array without it.",
            name="shap",
        ) from error
    if hasattr(X, "__dask_graph__"):
        raise TypeError(
            "explain needs rows in memory, but X is a Dask collection. Pass some of it, such as "
            "X.head(1000) or X[:1000].compute(). A Dask estimator's predict_contributions gives "
            "the values of all rows lazily."
        )

    model = model.explained()
    schema, n_outputs = model.schema, model.trees.n_outputs
    features = PlottedFeatures(X, "X", schema)  # read once, so that no warning comes twice
    shape = features.n_rows, features.n_columns
    # Beside its values, each entry of X gets a number, and perhaps a Python object as its label.
    label_bytes = 32 if schema.levels or schema.times else 0
    check_room("An explanation", shape, 8 * n_outputs + 8 + label_bytes)
    parts = model.contributions(features.table(schema), n_threads, init_score)
    values = parts[:, :, :-1].swapaxes(1, 2)
    base_values = parts[:, :, -1].copy()
    numbers, labels = features.numbers_and_labels(schema)
    return shap.Explanation(
        values[..., 0] if n_outputs == 1 else values,
        base_values=base_values[:, 0] if n_outputs == 1 else base_values,
        data=numbers,
        display_data=labels,
        feature_names=[str(label) for label in schema.labels or schema.titles()],
        output_names=None if n_outputs == 1 else _output_names(model),
    )
