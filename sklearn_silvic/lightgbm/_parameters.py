"""A dict of LightGBM's parameters as a fit's settings, its loss and its metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any
from zlib import crc32

from sklearn_silvic._formats.lightgbm.given import by_main_name
from sklearn_silvic._formats.lightgbm.metrics import main_metric
from sklearn_silvic._formats.lightgbm.objectives import lightgbm_name, task_of
from sklearn_silvic._formats.lightgbm.params import translate
from sklearn_silvic._settings.aliases import DROPPED, MAIN_NAMES
from sklearn_silvic._settings.losses import CUSTOM, LOSSES, REGRESSION_LOSSES, Loss
from sklearn_silvic._settings.settings import Settings
from sklearn_silvic.lightgbm import _metrics
from sklearn_silvic.lightgbm._reporting import LightGBMError, log_info, log_warning, refuse

THREADS = ("num_threads", "num_thread", "nthread", "nthreads", "n_jobs")
MULTICLASS = ("multiclass", "multiclassova")

_MOST_BINS = 65_535
_SEEDS = ("bagging_seed", "bagging_fraction_seed", "feature_fraction_seed", "drop_seed")
_WITHOUT_DRAWS = {
    "bagging_freq": 0,
    "feature_fraction": 1,
    "feature_fraction_bynode": 1,
    "extra_trees": False,
}
_SWITCHES = ("zero_as_missing", "uniform_drop", "xgboost_dart_mode")
# These are carried out in this package, so the estimators' translation never sees them.
_OF_THIS_LAYER = (
    *("objective", "num_class", "boosting", "data_sample_strategy", "boost_from_average"),
    *("pos_bagging_fraction", "neg_bagging_fraction", "use_quantized_grad", *_SWITCHES),
    *("metric", "eval_at", "multi_error_top_k", "categorical_feature"),
    *("early_stopping_round", "first_metric_only", "early_stopping_min_delta"),
)
# With any other objective, these do nothing to the trees.
_ONLY_FOR = {
    "tweedie_variance_power": ("tweedie",),
    "poisson_max_delta_step": ("poisson",),
    "sigmoid": ("binary", "multiclassova", "lambdarank"),
    **dict.fromkeys(["label_gain", "lambdarank_norm"], ("lambdarank",)),
    "lambdarank_truncation_level": ("lambdarank",),
}
# The estimators' objective that has the same parameters.
_STAND_INS = {CUSTOM: "regression", "fair": "regression", "multiclassova": "multiclass"}
_OBJECTIVES = {*_STAND_INS, *REGRESSION_LOSSES, "binary", "multiclass", "lambdarank"} - {"normal"}
_MODES = {"gbrt": "gbdt", "goss": "gbdt", "random_forest": "rf"}


def main_values(params: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out those that only say how LightGBM runs."""
    return {main: value for main, (_, value) in by_main_name(params).items()}


def merged(params: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change overrules every spelling of its parameter."""
    changed = {MAIN_NAMES.get(name, name) for name in changes}
    kept = {name: own for name, own in params.items() if MAIN_NAMES.get(name, name) not in changed}
    return kept | dict(changes)


def n_jobs_of(params: Mapping[str, Any]) -> int | None:
    return next((int(params[name]) for name in THREADS if params.get(name)), None)


def is_verbose(params: Mapping[str, Any]) -> bool:
    level = params.get("verbosity", params.get("verbose"))
    return level is None or int(level) > 0


def objective_of(given: Mapping[str, Any]) -> str:
    objective = given.get("objective", "regression")
    is_custom = callable(objective) or main_metric(objective) == CUSTOM
    return CUSTOM if is_custom else lightgbm_name(objective)


def warn_of_unknown(params: Mapping[str, Any]) -> None:
    if unknown := [name for name in params if name not in MAIN_NAMES and name not in DROPPED]:
        log_warning(
            f"These are no parameters of LightGBM, and have no effect: {', '.join(unknown)}."
        )


def _check_outputs(objective: str, n_outputs: Any) -> None:
    if not isinstance(n_outputs, Integral) or int(n_outputs) < 1 + (objective in MULTICLASS):
        raise LightGBMError(f"objective={objective!r} needs num_class, the number of classes.")
    if n_outputs != 1 and objective not in (*MULTICLASS, CUSTOM):
        raise LightGBMError(f"num_class={n_outputs} needs a multiclass objective, not {objective}.")


def _check_forest(settings: Settings, given: dict[str, Any]) -> None:
    bags = given.get("bagging_freq", 0) > 0 and any(
        given.get(f"{kind}bagging_fraction", 1) < 1 for kind in ("", "pos_", "neg_")
    )
    if not bags and settings.colsample_bytree == 1 and settings.split_sample == "auto":
        raise LightGBMError(
            'With boosting="rf" all trees would be the same. Set bagging_fraction and '
            "bagging_freq, or feature_fraction."
        )


def _translated(
    params: Mapping[str, Any], given: dict[str, Any], objective: str
) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments of an estimator, and the settings that cannot be trained."""
    mode = _MODES.get(mode := given.get("boosting", "gbdt"), mode)
    rest = {
        key: min(value, _MOST_BINS)
        if main == "max_bin" and isinstance(value, Real)
        else params[key]
        for main, (key, value) in by_main_name(params).items()
        if key in MAIN_NAMES
        and main not in _OF_THIS_LAYER
        and objective in _ONLY_FOR.get(main, [objective])
    }
    known = objective if objective in _OBJECTIVES else "regression"
    rest |= {
        "objective": _STAND_INS.get(known, known),
        "boosting": "dart" if mode == "dart" else None,
    }
    found = translate(rest, task_of(known))
    lacking = found.refused + found.left_out
    shares = (given.get(f"{kind}_bagging_fraction", 1) for kind in ("pos", "neg"))
    weighs = given.get("is_unbalance") or given.get("scale_pos_weight", 1) != 1
    for setting, is_lacking in {
        f"objective={objective!r}": objective != known,
        f"boosting={mode!r}": mode not in ("gbdt", "dart", "rf"),
        "a data_sample_strategy other than bagging and goss": (
            given.get("data_sample_strategy", "goss") not in ("bagging", "goss")
        ),
        "a class's bagging fraction outside (0, 1]": not all(0 < own <= 1 for own in shares),
        "class weights in multiclassova": objective == "multiclassova" and weighs,
        "a callable objective in a random forest": objective == CUSTOM and mode == "rf",
    }.items():
        if is_lacking:
            lacking.append(setting)
    return found.arguments | {"objective": objective, "boosting_type": mode}, lacking


def _settings(
    params: Mapping[str, Any], given: dict[str, Any], own: dict[str, Any], n_retries: int
) -> Settings:
    """`own` has the arguments of an estimator."""
    own = own | {name: bool(given.get(name)) for name in _SWITCHES}
    # Silvic has one seed for all draws, so a change in any of LightGBM's changes them all.
    seeds = [int(params[name]) for name in _SEEDS if params.get(name) is not None]
    if n_retries and any(given.get(name, off) != off for name, off in _WITHOUT_DRAWS.items()):
        seeds.append(n_retries)
    if seeds:
        own["random_state"] = crc32(repr([own.get("random_state"), *seeds]).encode())
    if "goss" in (given.get("boosting"), given.get("data_sample_strategy")):
        share = float(params.get("top_rate", 0.2)) + float(params.get("other_rate", 0.1))
        own["split_sample"] = min(share, 1)
    # "auto" limits steps that are meant to be small, in the units of a link that it knows.
    if own["boosting_type"] == "rf" or own["objective"] in (CUSTOM, "fair"):
        own.setdefault("max_delta_step", 0)
    return Settings(
        task_of(own["objective"]),
        own.get("random_state", 0),
        **own,
        bin_seed=int(params.get("data_random_seed", params.get("data_seed")) or 0) % 2**32,
        # A tree without a split is needed only to find the intercept, and its steps can run away.
        mutes_stumps=bool(given.get("boost_from_average", True)),
        drops_intercept=True,
        orders_categories=True,
        derive_features=False,
        early_stopping=False,
        score_training=False,
        n_jobs=n_jobs_of(params),
    )


def _loss(settings: Settings, n_outputs: int, fair_c: float) -> Loss:
    match settings.objective:
        case "binary":
            return Loss(LOSSES["binary_log_loss"], 2)
        case "multiclass":
            return Loss(LOSSES["multiclass_log_loss"], n_outputs)
        case "multiclassova":
            return Loss(replace(LOSSES["cross_entropy"], lightgbm_name="multiclassova"))
        case "huber":
            return Loss(LOSSES["plain_huber"], 0, (settings.huber_delta,))
        case "mape":
            return Loss(LOSSES["plain_mape"])
        case "fair":
            return Loss(LOSSES["fair"], 0, (fair_c,))
        case "custom":
            return Loss(replace(LOSSES["squared_error"], lightgbm_name=CUSTOM))
    return settings.loss()


@dataclass(frozen=True)
class Parameters:
    given: dict[str, Any]  # by LightGBM's main names
    objective: str
    n_outputs: int
    settings: Settings
    loss: Loss
    metrics: list[str]

    @classmethod
    def read(cls, params: Mapping[str, Any], n_retries: int = 0) -> "Parameters":
        """`n_retries` counts the iterations that were taken back. Each changes the draws."""
        given = main_values(params)
        given |= {name: params[name] for name in ("fair_c", "auc_mu_weights") if name in params}
        objective, n_outputs = objective_of(given), given.get("num_class", 1)
        own, lacking = _translated(params, given, objective)
        listed = ",".join(map(str, given.get("metric", [objective]))).split(",")
        metrics = list(dict.fromkeys(main_metric(name.strip()) for name in listed))
        refuse(lacking + [f"the metric {name!r}" for name in metrics if name in _metrics.LACKING])
        _check_outputs(objective, n_outputs)
        for name in _metrics.NAMES.intersection(metrics):
            if (name in _metrics.MULTICLASS) != (n_outputs > 1):
                raise LightGBMError(f"The metric {name!r} doesn't suit num_class={n_outputs}.")
        settings = _settings(params, given, own, n_retries)
        if settings.boosting_type == "rf":
            _check_forest(settings, given)
        loss = _loss(settings, n_outputs, float(given.get("fair_c", 1)))
        return cls(given, objective, n_outputs, settings, loss, metrics)

    def report(self, params: Mapping[str, Any]) -> None:
        """Say what does nothing, or something else than in LightGBM."""
        warn_of_unknown(params)
        if unknown := [name for name in self.metrics if name not in (*_metrics.NAMES, CUSTOM)]:
            log_warning(
                f"These are no metrics of LightGBM, and are left out: {', '.join(unknown)}."
            )
        if self.settings.split_sample != "auto" and is_verbose(params):
            log_info(
                "GOSS is carried out by Silvic's own sampling: splits come from "
                f"{self.settings.split_sample:.0%} of the rows, and leaf values from all."
            )
