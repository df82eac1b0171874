"""One call of an estimator's `fit`, as a call of `train`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import column_or_1d

from sklearn_silvic._formats.lightgbm.metrics import main_metric
from sklearn_silvic._formats.lightgbm.objectives import lightgbm_name
from sklearn_silvic._inputs.columns import as_array
from sklearn_silvic._inputs.targets import read_labels, read_numbers, read_weights
from sklearn_silvic._settings.aliases import DROPPED, MAIN_NAMES
from sklearn_silvic._settings.losses import Task
from sklearn_silvic.lightgbm._booster import Booster, as_list
from sklearn_silvic.lightgbm._dataset import Dataset
from sklearn_silvic.lightgbm._metrics import NAMES
from sklearn_silvic.lightgbm._parameters import MULTICLASS, main_values, merged
from sklearn_silvic.lightgbm.callback import record_evaluation
from sklearn_silvic.lightgbm.engine import train

_OF_CLASSES = ("binary", "multiclass", "cross_entropy", "log_loss")


def _on_datasets(function: Callable[..., Any]) -> Callable[[Any, Dataset], Any]:
    """`function` takes y and the predictions, and perhaps the weights, and then the groups."""
    n_arguments = len(inspect.signature(function).parameters)
    if not 2 <= n_arguments <= 4:
        raise TypeError(f"An objective or a metric takes 2, 3 or 4 arguments, not {n_arguments}.")

    def call(predictions: Any, data: Dataset) -> Any:
        y, weights = (data._fields[name] for name in ("label", "weight"))
        arguments = (
            y.copy(),
            predictions,
            weights if weights is None else weights.copy(),
            data.group,
        )
        return function(*arguments[:n_arguments])

    return call


def _find_classes(y: Any, init_model: Any) -> Any:
    """A batch of further rows for `init_model` may lack some of its classes."""
    classes, known = read_labels(y, "y", len(y))[0], getattr(init_model, "classes_", None)
    if known is not None:
        if not {*classes.tolist()} <= {*known.tolist()}:
            raise ValueError(f"y has the classes {classes}, but init_model has {known}.")
        return known
    n_known = init_model and max(init_model.num_model_per_iteration(), 2)
    if n_known and len(classes) != n_known:
        raise ValueError(
            f"y has {len(classes)} classes and init_model has {n_known}, but a Booster doesn't "
            "know their labels. Pass the fitted classifier as init_model."
        )
    return classes


def _objective(given: dict[str, Any], task: Task | None, n_classes: int) -> tuple[Any, str]:
    """Also return the metric that goes with it."""
    of_classes = "binary" if n_classes <= 2 else "multiclass"
    default = {"regressor": "regression", "ranker": "lambdarank", "classifier": of_classes}
    objective = given.get("objective", default.get(task or ""))
    if objective is None:
        raise ValueError("LGBMModel needs an objective.")
    if callable(objective):
        return objective, default.get(task or "", "none")
    main = lightgbm_name(objective)
    metric = objective if main_metric(objective) in NAMES else main
    # The number of classes overrules an objective that doesn't suit it.
    has_two_outputs = main == "multiclass" and given.get("num_class") == n_classes == 2
    if task == "classifier" and main in _OF_CLASSES and not has_two_outputs:
        return of_classes, metric if main == "cross_entropy" and n_classes <= 2 else of_classes
    return objective, metric


def _parameters(
    model: Any, task: Task | None, n_classes: int, arguments: dict[str, Any]
) -> tuple[dict[str, Any], Any]:
    """Return those for `train`, and the objective."""
    # A subclass's own parameters are none of LightGBM's.
    own_names = set(model._get_param_names()) - {*MAIN_NAMES, *DROPPED}
    params = {name: own for name, own in model.get_params().items() if name not in own_names}
    given = main_values(params)
    changes: dict[str, Any] = {}
    objective, metric = _objective(given, task, n_classes)
    is_multiclass = n_classes > 2 or (
        not callable(objective) and lightgbm_name(objective) in MULTICLASS
    )
    names = [name.lower() for name in as_list(arguments["eval_metric"]) if isinstance(name, str)]
    if task == "classifier":
        changes = {"num_class": n_classes if is_multiclass else 1}
        ends = (name.removeprefix("binary_").removeprefix("multi_") for name in names)
        kind = "multi" if is_multiclass else "binary"
        pairs = zip(names, ends, strict=True)
        names = [f"{kind}_{end}" if end in ("logloss", "error") else name for name, end in pairs]
    listed = given.get("metric", [metric])
    changes |= {
        "objective": _on_datasets(objective) if callable(objective) else objective,
        "metric": [name for name in names if name not in listed] + listed,
    }
    if "eval_at" in arguments and "eval_at" not in given:
        changes["eval_at"] = arguments["eval_at"]
    if isinstance(state := given.get("seed"), np.random.RandomState | np.random.Generator):
        changes["seed"] = int(state.random() * (2**31 - 1))
    left_out = ("class_weight", "importance_type", "n_estimators")
    return merged({k: own for k, own in params.items() if k not in left_out}, changes), objective


def _eval_pairs(arguments: dict[str, Any]) -> list[tuple[Any, Any]]:
    pairs, tables, targets = arguments["eval_set"], arguments["eval_X"], arguments["eval_y"]
    if (tables is None) != (targets is None) or not (pairs is None or tables is None):
        raise ValueError("Give either eval_set, or eval_X and eval_y.")
    if tables is not None:
        many = isinstance(tables, tuple)
        if many != isinstance(targets, tuple) or (many and len(tables) != len(targets)):
            raise ValueError("eval_X and eval_y must be single sets, or tuples of one length.")
        pairs = list(zip(tables, targets, strict=True)) if many else [(tables, targets)]
    pairs = [pairs] if isinstance(pairs, tuple) else list(pairs or [])
    if len(set(names := as_list(arguments["eval_names"]))) < len(names):
        raise ValueError(f"eval_names must differ, but are {names}.")
    groups, X, y = arguments.get("eval_group"), arguments["X"], arguments["y"]
    needs_groups = groups or any(table is not X or target is not y for table, target in pairs)
    if pairs and needs_groups and "eval_at" in arguments and len(groups or ()) != len(pairs):
        raise ValueError(f"eval_group needs the sizes of the queries for {len(pairs)} sets.")
    return pairs


def _entry(values: Any, index: int) -> Any:
    """Take a list, or a dict by position, that may leave sets out."""
    return (values if isinstance(values, dict) else dict(enumerate(as_list(values)))).get(index)


def _weights(given: Any, by_class: Any, y: Any, classes: Any) -> Any:
    """`y` holds positions among the `classes`, if there are any."""
    weights = read_weights(given, "sample_weight", len(y))
    if not by_class:
        return weights
    if isinstance(by_class, dict) and classes is not None:
        # A key may name a class that these rows lack, unless it looks like a misspelt one.
        labels = classes.tolist()
        if {*by_class} - {*labels} and {*labels} - {*by_class}:
            raise ValueError(f"class_weight has the keys {[*by_class]}, for the classes {labels}.")
        factors = np.array([by_class.get(label, 1) for label in labels])[y]
    else:
        factors = compute_sample_weight(by_class, y)
    return factors * (1 if weights is None else weights)


def _encoded(y: Any, classes: Any) -> Any:
    if classes is None:
        return read_numbers(y, "y", len(y))
    labels, positions = read_labels(y, "y", len(y))
    number_of = {label: k for k, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in number_of]:
        raise ValueError(f"A validation set has the label {unknown[0]!r}, which y lacks.")
    return np.array([number_of[label] for label in labels.tolist()], np.intp)[positions]


def _targets(y: Any, *, warns: bool = True) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(as_array(y), warn=warns)


def fit_by_training(
    model: Any, task: Task | None, X: Any, y: Any, arguments: dict[str, Any]
) -> dict[str, Any]:
    """Return the fitted attributes. `arguments` has those of `fit` by name."""
    init_model = arguments["init_model"]
    if isinstance(init_model, str) or hasattr(init_model, "__fspath__"):
        init_model = Booster(model_file=init_model)
    classes = _find_classes(_targets(y, warns=False), init_model) if task == "classifier" else None
    n_classes = 0 if classes is None else len(classes)
    params, objective = _parameters(model, task, n_classes, arguments)

    def fields(
        target: Any, weights: Any, by_class: Any, group: Any, offsets: Any
    ) -> dict[str, Any]:
        label = _encoded(_targets(target), classes)
        weight = _weights(weights, by_class, label, classes)
        return {"label": label, "weight": weight, "group": group, "init_score": offsets}

    names = ("sample_weight", "class_weight", "group", "init_score")
    given = map((arguments | {"class_weight": model.class_weight}).get, names)
    columns = {name: arguments[name] for name in ("feature_name", "categorical_feature")}
    data, sets = Dataset(X, **fields(y, *given), **columns), []
    for i, (table, target) in enumerate(_eval_pairs(arguments)):
        own = [_entry(arguments.get(f"eval_{name}"), i) for name in names]
        is_same = table is X and target is y
        sets.append(data if is_same else data.create_valid(table, **fields(target, *own)))

    history: dict[str, dict[str, list[float]]] = {}
    booster = train(
        params,
        data,
        model.n_estimators,
        valid_sets=sets,
        valid_names=arguments["eval_names"],
        feval=[_on_datasets(own) for own in as_list(arguments["eval_metric"]) if callable(own)],
        init_model=getattr(init_model, "booster_", init_model),
        callbacks=[*as_list(arguments["callbacks"]), record_evaluation(history)],
    )
    fitted = {} if classes is None else {"classes_": classes, "n_classes_": n_classes}
    return fitted | attributes_of(booster) | {"evals_result_": history, "objective_": objective}


def attributes_of(booster: Booster) -> dict[str, Any]:
    return {
        "_booster": booster,
        "best_iteration_": booster.best_iteration,
        "best_score_": booster.best_score,
        **dict.fromkeys(["n_estimators_", "n_iter_"], booster.current_iteration()),
        **dict.fromkeys(["n_features_in_", "n_features_"], booster.num_feature()),
    }
