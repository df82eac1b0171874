"""A fitted model as model.txt."""

from contextlib import suppress
from typing import Any

from sklearn_silvic._formats.lightgbm import columns
from sklearn_silvic._formats.lightgbm.objectives import write_objective
from sklearn_silvic._formats.lightgbm.params import numerical_settings
from sklearn_silvic._formats.lightgbm.sections import FORMAT_KEY, OWN_LINE, PANDAS_LINE, Sections
from sklearn_silvic._formats.lightgbm.values import encode
from sklearn_silvic._model.fitted_model import FittedModel
from sklearn_silvic._settings.losses import CUSTOM
from sklearn_silvic._settings.parameters import DECLARED
from sklearn_silvic._settings.settings import Settings


def _listed_params(settings: Settings) -> dict[str, Any]:
    """Return the parameters that differ from what a reader assumes if they are absent."""
    params = {}
    for name, declared in DECLARED[settings.task].items():
        with suppress(TypeError):
            if (value := encode(getattr(settings, name))) != declared.if_absent:
                params[name] = value
    return params


def _own_record(model: FittedModel) -> dict[str, Any]:
    settings, schema = model.settings, model.schema
    record: dict[str, Any] = {"task": settings.task, "seed": settings.seed}
    record["params"] = _listed_params(settings)
    if any(model.trees.sample_advice):
        record["sample_shares"] = model.trees.sample_advice
    if model.trees.has_vector_leaves:
        record["vector_leaves"] = True
    if model.trees.has_linear_leaves and model.schema.origin is None:
        record["centres"] = model.trees.centres
    if model.lightgbm_objective == "cross_entropy" and model.trees.n_outputs > 1:
        record["loss"] = model.lightgbm_objective
    if model.needs_init_score:
        record["needs_init_score"] = True
    if model.classes is not None:
        dtype = model.classes.dtype
        record["classes"] = encode(model.classes)
        record["class_dtype"] = "str" if dtype.kind in "UT" else dtype.name
    if schema.origin is None:
        record |= columns.write_schema(schema)
    return record


def _sections(model: FittedModel) -> Sections:
    if model.schema.offset_column is not None:
        raise ValueError("it has an offset_column, which LightGBM would leave out of its scores")
    trees, record = columns.exported_trees(model), _own_record(model)
    blocks = trees.to_lightgbm()
    header = {
        "tree": "",
        "version": "v4",
        "num_class": str(trees.n_outputs),
        "num_tree_per_iteration": str(trees.n_outputs),
        "label_index": "0",
        "max_feature_idx": str(trees.n_features - 1),
    }
    objective = write_objective(model.lightgbm_objective, trees.n_outputs, trees.link)
    if objective != CUSTOM:
        header["objective"] = objective
    if trees.link.averages:
        header["average_output"] = ""
    header |= columns.header_lines(model)
    header |= {
        FORMAT_KEY: str(
            max(
                3 if trees.has_vector_leaves else 2 if "loss" in record else 1,
                columns.least_format(model.schema),
            )
        )
    }
    header |= {"tree_sizes": " ".join(str(len(b)) for b in blocks)}
    if model.schema.origin is not None:
        parameters = model.schema.origin["parameters"]
    else:
        parameters = {"objective": objective.split()[0], "num_class": header["num_class"]}
        parameters |= numerical_settings(model)
    extras = {OWN_LINE: record, PANDAS_LINE: columns.category_lists(model.schema)}
    return Sections(header, "".join(blocks), parameters, extras)


def model_text(
    model: FittedModel, parameters: dict[str, str] | None = None, *, by_gain: bool = False
) -> str:
    """`parameters` are listed too, under LightGBM's names. `by_gain` is for the importances."""
    try:
        sections = _sections(model)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"LightGBM's format cannot express this model: {error}. pickle and joblib can save it."
        ) from None
    columns.warn_of_conversions(model.schema)
    sections.parameters = sections.parameters | (parameters or {})
    counts = list(map(int, model.trees.importances(by_gain)))
    names = sections.header["feature_names"].split(" ")
    ranked = sorted(zip(names, counts, strict=True), key=lambda pair: -pair[1])
    return sections.text({name: count for name, count in ranked if count})
