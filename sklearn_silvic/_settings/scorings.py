"""The parameter `scoring`, as a list of named scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sklearn.metrics import get_scorer_names

from sklearn_silvic._settings.losses import Loss

# The names of the training rows, and of the validation rows unless the user names several sets.
TRAINING, VALIDATION = "training", "validation"
# The name of a loss that is recorded though nobody asked for it. A score such as accuracy is often
# the same on other rows, so a warm start recognises its rows by the loss. Pickles hold this name.
HIDDEN_LOSS = ""

_OF_SCORE_METHOD = {
    "regressor": "r2",
    "classifier": "accuracy",
    "ranker": "ndcg",
    "survival": "concordance",
}


class Scoring(NamedTuple):
    name: str
    scorer: Any  # "loss", or anything that scikit-learn takes as `scoring`
    factor: float  # from "higher is better" to the usual sign and unit


def _describe(scorer: Any, loss: Loss, task: str) -> Scoring:
    if scorer == "loss":
        return Scoring(loss.kind.score_name, scorer, loss.kind.score_factor)
    if scorer is None:
        return Scoring("d2" if len(loss.quantiles) > 1 else _OF_SCORE_METHOD[task], scorer, 1)
    if callable(scorer):
        # make_scorer keeps the metric and its sign in these two.
        name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "")
        return Scoring(
            name if name.isidentifier() else "score", scorer, getattr(scorer, "_sign", 1)
        )
    if task == "survival":
        raise ValueError(
            f'scoring={scorer!r} doesn\'t suit censored times. Use "loss", None for the '
            "concordance index, or a callable."
        )
    if scorer not in get_scorer_names():
        raise ValueError(
            f'scoring contains {scorer!r}, which is not "loss", a callable or the name of one of '
            "scikit-learn's scorers."
        )
    return Scoring(scorer.removeprefix("neg_"), scorer, -1 if scorer.startswith("neg_") else 1)


def listed_scorers(scoring: Any) -> list[Any]:
    if isinstance(scoring, Mapping):
        return list(scoring.values())
    return list(scoring) if isinstance(scoring, list | tuple) else [scoring]


def name_scorings(scoring: Any, loss: Loss, task: str) -> list[Scoring]:
    found = [_describe(own, loss, task) for own in listed_scorers(scoring)]
    if isinstance(scoring, Mapping):
        found = [own._replace(name=name) for name, own in zip(scoring, found, strict=True)]
    names = [own.name for own in found]
    if (
        not found
        or len(set(names)) < len(names)
        or not all(n and isinstance(n, str) for n in names)
    ):
        raise ValueError(
            f"scoring needs at least one score, and each needs its own text name. These would be "
            f"recorded as {names}. Drop any that repeat, or name them in a dict."
        )
    return found
